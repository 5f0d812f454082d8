// A private Sigstore in memory: a certificate authority, a transparency log and a timestamp authority.
import { createPublicKey, generateKeyPairSync, X509Certificate } from 'node:crypto';
import { generateKey, type TestKey, type TestSigner } from './keys';
import { logEntry, type LogVersion } from './rekor';
import { sha256 } from './store';

const FULCIO_OID = '1.3.6.1.4.1.57264.1';
const SHA256_OID = '2.16.840.1.101.3.4.2.1';
const VALID_FOR = { start: '2020-01-01T00:00:00Z' };

export interface Witnesses {
  /** `v1` unless named. Version 2 gives no time, so it comes with a timestamp, and only bundles can hold it. */
  log?: LogVersion | false;
  timestamp?: boolean;
  /** The fraction of a second in the timestamp. */
  milliseconds?: number;
}

export interface Identity {
  subject: string;
  issuer: string;
  sourceRepository?: string;
  /** More of Fulcio's extensions, by OID. */
  extensions?: Record<string, string>;
}

export type TestSigstore = Awaited<ReturnType<typeof createSigstore>>;

const bytes = (view: ArrayBufferView) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);

export async function createSigstore(url = 'https://sigstore.test') {
  const mock = await import('./mock');
  const pair = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ctlog = await mock.initializeCTLog(pair());
  const ca = await mock.initializeCA(pair(), ctlog);
  const tlog = await mock.initializeTLog(url, pair());
  const tsaClock = new Date();
  const tsa = await mock.initializeTSA(pair(), tsaClock);

  /** In whole seconds, like Sigstore's own authority, unless a fraction is asked for. */
  async function stamp(artifactHash: Buffer, hashAlgorithmOID = SHA256_OID, milliseconds = 0) {
    tsaClock.setTime(new Date().setMilliseconds(milliseconds));
    return bytes(
      await tsa.timestamp({
        artifactHash,
        hashAlgorithmOID,
        nonce: 1,
        policyOID: '1.3.6.1.4.1.57264.2',
        certReq: true,
      }),
    );
  }

  /** The same key, whose signatures now go into the log. */
  function logged(key: TestKey, { log = 'v1', timestamp = log === 'v2', milliseconds }: Witnesses = {}): TestSigner {
    return {
      ...key,
      witness: async (signed) => ({
        entry: log ? await logEntry(tlog, log, key, signed) : undefined,
        timestamp: timestamp ? await stamp(sha256(signed.stamped), SHA256_OID, milliseconds) : undefined,
      }),
    };
  }

  /** A signer whose certificate lasts ten minutes. */
  async function keyless(identity: Identity, witnesses?: Witnesses) {
    const key = generateKey();
    const extensions = {
      [`${FULCIO_OID}.1`]: identity.issuer,
      [`${FULCIO_OID}.8`]: identity.issuer,
      ...(identity.sourceRepository && { [`${FULCIO_OID}.12`]: identity.sourceRepository }),
      ...identity.extensions,
    };
    const certificate = await ca.issueCertificate({
      publicKey: createPublicKey(key.pem).export({ format: 'der', type: 'spki' }),
      subjectAltName: identity.subject,
      extensions: Object.entries(extensions).map(([oid, value]) => ({ oid, value, legacy: /\.1\.[1-6]$/.test(oid) })),
    });
    return logged({ ...key, pem: new X509Certificate(bytes(certificate)).toString() }, witnesses);
  }

  const logOf = (key: Buffer) => ({
    baseUrl: url,
    hashAlgorithm: 'SHA2_256',
    logId: { keyId: sha256(key).toString('base64') },
    publicKey: { rawBytes: key.toString('base64'), keyDetails: 'PKIX_ECDSA_P256_SHA_256', validFor: VALID_FOR },
  });
  const authorityOf = (...chain: ArrayBufferView[]) => ({
    uri: url,
    subject: { organization: 'test', commonName: 'test' },
    validFor: VALID_FOR,
    certChain: { certificates: chain.map((certificate) => ({ rawBytes: bytes(certificate).toString('base64') })) },
  });

  return {
    keyless,
    logged,
    /** The text of a `trusted_root.json`. */
    trustedRoot: JSON.stringify({
      mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1',
      tlogs: [logOf(tlog.publicKey)],
      ctlogs: [logOf(bytes(ctlog.publicKey))],
      certificateAuthorities: [authorityOf(ca.rootCertificate)],
      timestampAuthorities: [authorityOf(tsa.intCertificate, tsa.rootCertificate)],
    }),
    /** The certificate authority's root, for a policy's `roots`. */
    rootPem: new X509Certificate(bytes(ca.rootCertificate)).toString(),
    /** For serving this Sigstore to a real signer. */
    services: { ca, tlog, stamp },
  };
}
