// Signs as Notation does.
import { constants, sign } from 'node:crypto';
import { encode, Tagged } from 'cborg';
import { type Holder, inHours } from './pki';
import type { PushedImage, TestRegistry } from './registry';
import type { Descriptor } from './store';

export type EnvelopeForm = 'jws' | 'cose';

export const NOTARY_TYPE = 'application/vnd.cncf.notary.signature';
const MEDIA_TYPES = { jws: 'application/jose+json', cose: 'application/cose' };
const CONTENT_TYPE = 'application/vnd.cncf.notary.payload.v1+json';
const TIMESTAMP = 'io.cncf.notary.timestampSignature';

export interface NotaryOptions {
  /** Signed headers, without the prefix `io.cncf.notary.`. One that is undefined is left out. */
  headers?: Record<string, string | Date | undefined>;
  /** The headers that are marked as critical, besides the scheme. */
  critical?: string[];
  /** Replaces parts of the signed descriptor. */
  target?: Partial<Descriptor>;
  saltLength?: number;
  stamp?: (signature: Buffer) => Buffer;
}

/** The first of the chain signs. */
export function envelope(form: EnvelopeForm, image: PushedImage, chain: Holder[], options: NotaryOptions = {}) {
  const { critical = [], target, saltLength = 32, stamp } = options;
  const payload = Buffer.from(JSON.stringify({ targetArtifact: { ...image.descriptor, ...target } }));
  const { key } = chain[0]!;
  const isRsa = key.asymmetricKeyType === 'rsa';
  const padding = isRsa ? { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength } : undefined;
  const signBytes = (message: Uint8Array) => sign('sha256', message, { key, dsaEncoding: 'ieee-p1363', ...padding });
  const own = Object.entries({ signingScheme: 'notary.x509', signingTime: inHours(-4), ...options.headers })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      const isTagged = form === 'cose' && value instanceof Date;
      return [`io.cncf.notary.${name}`, isTagged ? new Tagged(1, value.getTime() / 1000) : value] as const;
    });
  const crit = ['signingScheme', ...critical].map((name) => `io.cncf.notary.${name}`);

  if (form === 'jws') {
    const headers = { alg: isRsa ? 'PS256' : 'ES256', cty: CONTENT_TYPE, crit, ...Object.fromEntries(own) };
    const signed = {
      protected: Buffer.from(JSON.stringify(headers)).toString('base64url'),
      payload: payload.toString('base64url'),
    };
    const signature = signBytes(Buffer.from(`${signed.protected}.${signed.payload}`));
    const header = {
      x5c: chain.map(({ der }) => der.toString('base64')),
      [TIMESTAMP]: stamp?.(signature).toString('base64'),
    };
    return Buffer.from(JSON.stringify({ ...signed, header, signature: signature.toString('base64url') }));
  }
  const headers = encode(new Map<unknown, unknown>([[1, isRsa ? -37 : -7], [2, crit], [3, CONTENT_TYPE], ...own]));
  const signature = signBytes(encode(['Signature1', headers, new Uint8Array(), payload]));
  const unsigned = new Map<unknown, unknown>([[33, chain.map(({ der }) => der)]]);
  if (stamp) unsigned.set(TIMESTAMP, stamp(signature));
  return Buffer.from(encode(new Tagged(18, [headers, unsigned, payload, signature])));
}

/** `artifactType` is what the list of referrers calls it. */
export function attach(
  { store }: TestRegistry,
  image: PushedImage,
  form: EnvelopeForm,
  content: Buffer,
  artifactType = NOTARY_TYPE,
) {
  const config = store.putBlob(image.repository, NOTARY_TYPE, {});
  const layers = [store.putBlob(image.repository, MEDIA_TYPES[form], content)];
  const manifest = store.putManifest(image.repository, { config, layers, subject: image.descriptor });
  store.addReferrer(image.repository, image.digest, { ...manifest, artifactType });
}
