// Images with Notary signatures, and what policies make of them. The integration tests put the same cases to Kyverno.
import { by, clusterPolicy, imagePolicy } from './policy-builders';
import { registry } from './policy-images';
import type { PushedImage } from './registry';
import { attach, envelope, NOTARY_TYPE, type EnvelopeForm, type NotaryOptions } from './registry/notary';
import {
  authority,
  certificate,
  type CertificateOptions,
  chainOf,
  deltaLists,
  entry,
  type Holder,
  inHours,
  type ListOptions,
  ocspResponse,
  REASON,
  type ResponseOptions,
  revocationList,
  stamper,
  TRY_LATER,
  UNKNOWN_CRITICAL,
  USAGE,
} from './registry/pki';
import { MANIFEST, INDEX } from './registry/store';

export interface NotaryCase extends NotaryOptions {
  chain?: Holder[];
  /** By default the last of the chain. */
  trusted?: Holder;
  /** Only an ImageValidatingPolicy has this. */
  tsaCerts?: Holder;
  /** Attaches something ahead of the signature. */
  before?: (image: PushedImage, form: EnvelopeForm) => void;
  listedAs?: string;
}

/** A name, the status under a policy, and how the image is signed. */
export type Row = [name: string, status: string, signed: NotaryCase];

const files = new Map<string, () => Buffer>();
registry.intercept(({ url }) => {
  const file = files.get(/^\/files\/\d+/.exec(url)?.[0] ?? '');
  return file && { body: file() };
});

/** The address of a file that is made on request, when the certificate that names it exists. */
function served(content: () => Buffer) {
  const path = `/files/${files.size}`;
  files.set(path, content);
  return `http://${registry.host}${path}`;
}

const MISSING = `http://${registry.host}/missing`;

export const [root, otherRoot, clock] = [authority(), authority(), authority()];
const intermediate = authority(root);
export const CHAIN = chainOf(certificate(intermediate));
const EXPIRED = chainOf(certificate(root, { hours: [-5, -3] }));

const leaf = (options: CertificateOptions, issuer = root): NotaryCase => ({
  chain: chainOf(certificate(issuer, options)),
});
const under = (options: CertificateOptions) => leaf({}, authority(root, options));
const timestamper = (options: CertificateOptions = {}, issuer = clock) =>
  certificate(issuer, { purposes: ['timestamps'], ...options });
const stamped = (...args: Parameters<typeof stamper>): NotaryCase => ({ tsaCerts: clock, stamp: stamper(...args) });

type Answer = (holder: Holder) => Buffer;

/** A certificate that names lists and responders, which answer as they are told. */
function naming(
  { lists, responders }: { lists?: (Answer | string)[]; responders?: (Answer | string)[] },
  issue = (options: CertificateOptions) => certificate(root, options),
) {
  const serve = (answer: Answer | string) => (typeof answer === 'string' ? answer : served(() => answer(holder)));
  const holder: Holder = issue({ lists: lists?.map(serve), responders: responders?.map(serve) });
  return holder;
}

const listed = (...lists: (Answer | string)[]) => ({ chain: chainOf(naming({ lists })) });
const asked = (responders: (Answer | string)[], lists?: Answer[]) => ({
  chain: chainOf(naming({ responders, lists })),
});
const clean =
  (options?: ListOptions): Answer =>
  ({ issuer }) =>
    revocationList(issuer!, [entry(otherRoot)], options);
const revoking =
  (reason?: number): Answer =>
  (holder) =>
    revocationList(holder.issuer!, [entry(holder, reason)]);
const says =
  (status: 'good' | 'revoked' | 'unknown', options?: ResponseOptions): Answer =>
  (holder) =>
    ocspResponse(holder, status, options);

/** A full list and its delta, each with an entry for the certificate if a reason is given. */
const withDelta =
  (inFull?: number, inDelta?: number, options?: ListOptions): Answer =>
  (holder) => {
    const entries = (reason: number | undefined, hour: number) => (reason ? [entry(holder, reason, hour)] : []);
    const delta = served(() => revocationList(root, entries(inDelta, -1), { number: 2, deltaOf: 1, ...options }));
    return revocationList(root, entries(inFull, -2), { extensions: [deltaLists(delta)] });
  };

const strangers = (count: number) => (image: PushedImage, form: EnvelopeForm) => {
  for (let i = 0; i < count; i++) attach(registry, image, form, envelope(form, image, chainOf(certificate(otherRoot))));
};
const reports =
  (count: number) =>
  ({ repository, digest }: PushedImage) => {
    for (let i = 0; i < count; i++) {
      const report = registry.store.putManifest(repository, { layers: [], annotations: { number: String(i) } });
      registry.store.addReferrer(repository, digest, { ...report, artifactType: 'application/spdx+json' });
    }
  };
const deleted = ({ repository, digest }: PushedImage) => {
  const gone = { mediaType: MANIFEST, digest: `sha256:${'0'.repeat(64)}`, size: 2, artifactType: NOTARY_TYPE };
  registry.store.addReferrer(repository, digest, gone);
};

const VERIFIED = 'verified';
const STRANGER = 'rejected other-signer';
const INVALID = 'rejected bad-signature';
const MISSED = 'rejected format';
const NO_ANSWER = 'unknown bad-response';

export const CHAINS: Row[] = [
  ['through an intermediate', VERIFIED, {}],
  ['with the intermediate trusted', VERIFIED, { trusted: intermediate }],
  ['with the leaf trusted', VERIFIED, { trusted: CHAIN[0] }],
  ['by a self-signed leaf', VERIFIED, { chain: [certificate()] }],
  ['by a self-signed leaf with SHA-1', VERIFIED, { chain: [certificate(undefined, { digest: 'sha1' })] }],
  ['by a leaf with no purposes', VERIFIED, leaf({ purposes: [] })],
  ['by a leaf for non-repudiation too', VERIFIED, leaf({ usage: USAGE.sign | USAGE.nonRepudiation })],
  ['by an RSA key', VERIFIED, leaf({ keyType: 'rsa' }, authority(undefined, { keyType: 'rsa' }))],
  ['under RSA-PSS', VERIFIED, leaf({ digest: 'pss' }, authority(root, { keyType: 'rsa' }))],
  ['under Ed25519', VERIFIED, under({ keyType: 'ed25519' })],
  ['within the path length', VERIFIED, leaf({}, authority(authority(undefined, { pathLength: 1 })))],
  ['beyond the path length', STRANGER, leaf({}, authority(authority(undefined, { pathLength: 0 })))],
  ['under another root', STRANGER, { ...leaf({}, otherRoot), trusted: root }],
  ['with the trusted root only attached', STRANGER, { chain: [certificate(otherRoot), root] }],
  [
    'with a stranger above the trusted one',
    STRANGER,
    { chain: [...CHAIN.slice(0, 2), otherRoot], trusted: intermediate },
  ],
  ['under a certificate that is no authority', STRANGER, under({ isAuthority: false })],
  ['under an authority that may not issue', STRANGER, under({ usage: USAGE.list })],
  ["by a server's certificate", STRANGER, leaf({ purposes: ['code', 'server'] })],
  ['by a leaf that also enciphers', STRANGER, leaf({ usage: USAGE.sign | USAGE.encipher })],
  ['by a leaf with no key usage', STRANGER, leaf({ usage: 0 })],
  ['by an authority itself', STRANGER, { chain: [root] }],
  ['without the root', INVALID, { chain: CHAIN.slice(0, 2) }],
  ['by a leaf alone', INVALID, { chain: CHAIN.slice(0, 1) }],
  ['with the root twice', INVALID, { chain: [...CHAIN, root] }],
  ['by a leaf with SHA-1', INVALID, leaf({ digest: 'sha1' })],
  ['under a root with SHA-1', INVALID, leaf({}, authority(undefined, { digest: 'sha1' }))],
  ["where the leaf's key usage is not critical", INVALID, leaf({ laxUsage: true })],
  ["where an authority's is not", INVALID, under({ laxUsage: true })],
  ['with an extension given twice', INVALID, leaf({ extensions: [UNKNOWN_CRITICAL, UNKNOWN_CRITICAL] })],
  ['by a key that does not fit the algorithm', INVALID, leaf({ keyType: 'p-384' })],
  ['by an expired certificate', INVALID, { chain: EXPIRED }],
  ['by one that is not yet valid', INVALID, leaf({ hours: [1, 2] })],
  [
    'under an expired root, with the leaf trusted',
    INVALID,
    (() => {
      const holder = certificate(authority(undefined, { hours: [-5, -3] }));
      return { chain: chainOf(holder), trusted: holder };
    })(),
  ],
];

const expiring = (hour: number, signingTime = inHours(-4)) => ({
  headers: { expiry: inHours(hour), signingTime },
  critical: ['expiry'],
});

export const ENVELOPES: Row[] = [
  ['that expires later', VERIFIED, expiring(1)],
  ['that has expired', INVALID, expiring(-1)],
  ['that expires before it was signed', INVALID, expiring(1, inHours(2))],
  ['whose expiry is not critical', INVALID, { ...expiring(1), critical: [] }],
  ['with no signing time', INVALID, { headers: { signingTime: undefined } }],
  ['with a signing time that is none', INVALID, { headers: { signingTime: 'May 1, 2020' } }],
  ['with a critical header that is absent', INVALID, { critical: ['other'] }],
  ['for another image', 'rejected other-digest', { target: { digest: `sha256:${'1'.repeat(64)}` } }],
  ['for another size', INVALID, { target: { size: 1 } }],
  ['for no size', INVALID, { target: { size: undefined } }],
  ['for another media type', INVALID, { target: { mediaType: INDEX } }],
];

export const REVOCATIONS: Row[] = [
  ['that its list leaves out', VERIFIED, listed(clean())],
  ['with an empty list', VERIFIED, listed(() => revocationList(root))],
  ['with a list that is signed with SHA-1', VERIFIED, listed(clean({ digest: 'sha1' }))],
  ['on its list', INVALID, listed(revoking())],
  ['on its second list', INVALID, listed(clean(), revoking())],
  ['on hold', INVALID, listed(revoking(REASON.held))],
  [
    'under a revoked authority',
    INVALID,
    leaf(
      { lists: [MISSING] },
      naming({ lists: [revoking()] }, (options) => authority(root, options)),
    ),
  ],
  ['under a root that names a list', VERIFIED, leaf({}, authority(undefined, { lists: [MISSING] }))],
  ['on a delta list', INVALID, listed(withDelta(undefined, REASON.compromised))],
  ['released from hold by a delta', VERIFIED, listed(withDelta(REASON.held, REASON.released))],
  ['revoked for good, whatever a delta says', INVALID, listed(withDelta(REASON.compromised, REASON.released))],
  ['with a delta of a later list', NO_ANSWER, listed(withDelta(undefined, undefined, { number: 3, deltaOf: 2 }))],
  ['with a delta that is missing', NO_ANSWER, listed(clean({ extensions: [deltaLists(MISSING)] }))],
  [
    'that alone names a delta',
    'unknown unsupported',
    leaf({ lists: [served(() => revocationList(root))], extensions: [deltaLists(MISSING)] }),
  ],
  ['with a list that is missing', NO_ANSWER, listed(clean(), MISSING)],
  ['with a list that is none', NO_ANSWER, listed(() => Buffer.from('<html>'))],
  ["with a stranger's list", NO_ANSWER, listed(() => revocationList({ ...root, key: otherRoot.key }))],
  ['with a list that is out of date', NO_ANSWER, listed(clean({ until: -1 }))],
  ['with a list that never ends', NO_ANSWER, listed(clean({ until: null }))],
  ['with an unknown extension in its list', NO_ANSWER, listed(clean({ extensions: [UNKNOWN_CRITICAL] }))],
  [
    'under an authority that may not sign lists',
    NO_ANSWER,
    {
      chain: chainOf(
        naming({ lists: [clean()] }, (options) => certificate(authority(root, { usage: USAGE.issue }), options)),
      ),
    },
  ],
  ['with a list in a directory', 'unknown unsupported', listed('ldap://127.0.0.1/list', clean())],
  ['that its responder calls good', VERIFIED, asked([says('good')], [revoking()])],
  ['that its responder calls revoked', INVALID, asked([says('revoked')], [clean()])],
  ['that its second responder calls good', VERIFIED, asked([MISSING, says('good')])],
  [
    'that a delegate calls good',
    VERIFIED,
    asked([says('good', { responder: certificate(root, { purposes: ['ocsp'] }) })]),
  ],
  [
    "that a stranger's delegate calls good",
    NO_ANSWER,
    asked([says('good', { responder: certificate(otherRoot, { purposes: ['ocsp'] }) })]),
  ],
  ['with a forged response', NO_ANSWER, asked([says('good', { key: otherRoot.key })])],
  ['with a response about another', NO_ANSWER, asked([() => ocspResponse(intermediate, 'good')])],
  ['with a response that is out of date', NO_ANSWER, asked([says('good', { until: -1 })])],
  ['with a response that never ends', NO_ANSWER, asked([says('good', { until: null })])],
  ['with an unknown extension in its response', NO_ANSWER, asked([says('good', { extension: UNKNOWN_CRITICAL })])],
  ['that its first responder does not know', NO_ANSWER, asked([says('unknown'), says('good')])],
  ['that only its list knows', VERIFIED, asked([says('unknown')], [clean()])],
  ['on its list, with a busy responder', INVALID, asked([() => TRY_LATER], [revoking()])],
];

const tsa = timestamper();
const tsaIntermediate = authority(clock);

/** Where a trust rule differs from a policy, or may. */
export const UNDER_POLICIES: Row[] = [
  ['with an unknown critical header', VERIFIED, { headers: { other: 'x' }, critical: ['other'] }],
  ['that needs a plugin', INVALID, { headers: { verificationPlugin: 'x' }, critical: ['verificationPlugin'] }],
  [
    'of a signing authority',
    INVALID,
    {
      headers: {
        signingScheme: 'notary.x509.signingAuthority',
        signingTime: undefined,
        authenticSigningTime: inHours(-1),
      },
      critical: ['authenticSigningTime'],
    },
  ],
  ['that comes tenth', VERIFIED, { before: strangers(9) }],
  ['that comes eleventh', MISSED, { before: strangers(10) }],
  ['among 50 referrers', VERIFIED, { before: reports(49) }],
  ['among 51 referrers', MISSED, { before: reports(50) }],
  ['after a deleted one', MISSED, { before: deleted }],
  ['listed under another type', MISSED, { listedAs: 'application/vnd.oci.empty.v1+json' }],
  [
    'after one whose list is missing',
    VERIFIED,
    {
      before: (image, form) => attach(registry, image, form, envelope(form, image, listed(MISSING).chain)),
    },
  ],
  ['with a timestamp that nobody reads', VERIFIED, { stamp: () => Buffer.from('none') }],
  ['stamped under the signing root', INVALID, { chain: EXPIRED, stamp: stamper(timestamper({}, root), -4) }],
  ['stamped there despite tsaCerts', INVALID, stamped(timestamper({}, root), -4)],
  ['under the root for timestamps', STRANGER, { ...stamped(tsa, -4), ...leaf({}, clock), trusted: root }],
  ['with no timestamp despite tsaCerts', INVALID, { tsaCerts: clock }],
  ['stamped while it was valid', VERIFIED, { chain: EXPIRED, ...stamped(tsa, -4, { accuracySeconds: 100 }) }],
  ['stamped later', INVALID, { chain: EXPIRED, ...stamped(tsa, -2) }],
  ['stamped perhaps later', INVALID, { chain: EXPIRED, ...stamped(tsa, -3 - 1 / 60, { accuracySeconds: 120 }) }],
  ['stamped before it was valid', INVALID, { ...leaf({ hours: [-2, 2] }), ...stamped(tsa, -4) }],
  [
    'with the timestamp of other bytes',
    INVALID,
    { tsaCerts: clock, stamp: () => stamper(tsa, -4)(Buffer.from('other')) },
  ],
  ['stamped through an intermediate', VERIFIED, stamped(timestamper({}, tsaIntermediate), -4)],
  [
    'stamped with only that one trusted',
    INVALID,
    { ...stamped(timestamper({}, tsaIntermediate), -4), tsaCerts: tsaIntermediate },
  ],
  [
    'stamped under an authority for code',
    INVALID,
    stamped(timestamper({}, authority(clock, { purposes: ['code'] })), -4),
  ],
  ['stamped by a certificate that has expired since', VERIFIED, stamped(timestamper({ hours: [-5, -3] }), -4)],
  ['stamped by one that had expired', INVALID, stamped(timestamper({ hours: [-6, -5] }), -4)],
  ['stamped by one with two purposes', INVALID, stamped(timestamper({ purposes: ['timestamps', 'code'] }), -4)],
  ['stamped by one whose purpose is not critical', INVALID, stamped(timestamper({ laxPurposes: true }), -4)],
  ['stamped by one with an unknown extension', INVALID, stamped(timestamper({ extensions: [UNKNOWN_CRITICAL] }), -4)],
  ['stamped by a revoked one', INVALID, stamped(naming({ lists: [revoking()] }, timestamper), -4)],
  ['with a token that names no certificate', INVALID, stamped(tsa, -4, { names: null })],
  ['with a token that names another', INVALID, stamped(tsa, -4, { names: clock })],
];

export const ALL_CASES = [...CHAINS, ...ENVELOPES, ...REVOCATIONS, ...UNDER_POLICIES];

let pushed = 0;

export function signedAs(form: EnvelopeForm, signed: NotaryCase) {
  const image = registry.push(`notary/app-${++pushed}:v1`);
  signed.before?.(image, form);
  attach(registry, image, form, envelope(form, image, signed.chain ?? CHAIN, signed), signed.listedAs);
  return image;
}

export const trustedBy = ({ trusted, chain = CHAIN }: NotaryCase) => (trusted ?? chain.at(-1)!).pem;

/** Each kind of policy that can state the case. */
export function policiesFor(signed: NotaryCase) {
  const value = trustedBy(signed);
  const notary = { certs: { value }, tsaCerts: signed.tsaCerts && { value: signed.tsaCerts.pem } };
  const spec = { attestors: [{ name: 'house', notary }] };
  const rule = { type: 'Notary', ...by({ certificates: { cert: value } }) };
  return [imagePolicy('', spec), ...(signed.tsaCerts ? [] : [clusterPolicy(rule)])];
}
