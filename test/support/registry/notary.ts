// Signs as Notation does, and stamps as a timestamp authority does.
import { createHash, sign, webcrypto, X509Certificate } from 'node:crypto';
import { Integer, OctetString } from 'asn1js';
import { encode, Tagged } from 'cborg';
import * as pki from 'pkijs';
import type { Certified } from './authority';
import type { PushedImage, TestRegistry } from './registry';

export const MEDIA_TYPES = { jws: 'application/jose+json', cose: 'application/cose' };
const CONTENT_TYPE = 'application/vnd.cncf.notary.payload.v1+json';
const [SCHEME, EXPIRY, TIMESTAMP] = ['signingScheme', 'expiry', 'timestampSignature'].map(
  (name) => `io.cncf.notary.${name}`,
) as [string, string, string];

export interface NotaryOptions {
  expiry?: Date;
  /** A further header, which is marked as critical. */
  critical?: string;
  stamp?: (signature: Buffer) => Promise<Buffer>;
}

const derOf = ({ pem }: Certified) => new X509Certificate(pem).raw;

/** The first of the chain signs. */
export async function envelope(
  form: 'jws' | 'cose',
  digest: string,
  chain: Certified[],
  { expiry, critical, stamp }: NotaryOptions = {},
) {
  const payload = Buffer.from(JSON.stringify({ targetArtifact: { digest } }));
  const signBytes = (message: Uint8Array) =>
    sign('sha256', message, { key: chain[0]!.privateKey, dsaEncoding: 'ieee-p1363' });
  const time = expiry && (form === 'jws' ? expiry.toISOString() : new Tagged(1, Math.floor(expiry.getTime() / 1000)));
  const own = { [SCHEME]: 'notary.x509', ...(time && { [EXPIRY]: time }), ...(critical && { [critical]: 'x' }) };

  if (form === 'jws') {
    const headers = Buffer.from(JSON.stringify({ alg: 'ES256', cty: CONTENT_TYPE, crit: Object.keys(own), ...own }));
    const signed = { protected: headers.toString('base64url'), payload: payload.toString('base64url') };
    const signature = signBytes(Buffer.from(`${signed.protected}.${signed.payload}`));
    const header = {
      x5c: chain.map((one) => derOf(one).toString('base64')),
      [TIMESTAMP]: (await stamp?.(signature))?.toString('base64'),
    };
    return Buffer.from(JSON.stringify({ ...signed, header, signature: signature.toString('base64url') }));
  }
  const headers = encode(
    new Map<unknown, unknown>([[1, -7], [2, Object.keys(own)], [3, CONTENT_TYPE], ...Object.entries(own)]),
  );
  const signature = signBytes(encode(['Signature1', headers, new Uint8Array(), payload]));
  const unsigned = new Map<unknown, unknown>([[33, chain.map(derOf)]]);
  if (stamp) unsigned.set(TIMESTAMP, await stamp(signature));
  return Buffer.from(encode(new Tagged(18, [headers, unsigned, payload, signature])));
}

export function attach({ store }: TestRegistry, image: PushedImage, form: 'jws' | 'cose', content: Buffer) {
  const config = store.putBlob(image.repository, 'application/vnd.cncf.notary.signature', {});
  const layers = [store.putBlob(image.repository, MEDIA_TYPES[form], content)];
  store.addReferrer(
    image.repository,
    image.digest,
    store.putManifest(image.repository, { config, layers, subject: image.descriptor }),
  );
}

/** Makes RFC 3161 tokens for a time. */
export const stamper = (authority: Certified, genTime: Date) => async (stamped: Buffer) => {
  const messageImprint = new pki.MessageImprint({
    hashAlgorithm: new pki.AlgorithmIdentifier({ algorithmId: pki.id_sha256 }),
    hashedMessage: new OctetString({ valueHex: createHash('sha256').update(stamped).digest() }),
  });
  const info = new pki.TSTInfo({
    version: 1,
    policy: '1.2.3',
    messageImprint,
    serialNumber: new Integer({ value: 1 }),
    genTime,
  });
  const certificate = pki.Certificate.fromBER(new Uint8Array(derOf(authority)));
  const sid = new pki.IssuerAndSerialNumber({ issuer: certificate.issuer, serialNumber: certificate.serialNumber });
  const encapContentInfo = new pki.EncapsulatedContentInfo({ eContentType: pki.id_eContentType_TSTInfo });
  encapContentInfo.eContent = new OctetString({ valueHex: info.toSchema().toBER() });
  const signed = new pki.SignedData({
    version: 3,
    encapContentInfo,
    signerInfos: [new pki.SignerInfo({ version: 1, sid })],
    certificates: [certificate],
  });
  const pkcs8 = authority.privateKey.export({ format: 'der', type: 'pkcs8' });
  await signed.sign(
    await webcrypto.subtle.importKey('pkcs8', pkcs8, { name: 'ECDSA', namedCurve: 'P-256' }, false, ['sign']),
    0,
    'SHA-256',
  );
  return Buffer.from(
    new pki.ContentInfo({ contentType: pki.ContentInfo.SIGNED_DATA, content: signed.toSchema(true) })
      .toSchema()
      .toBER(),
  );
};
