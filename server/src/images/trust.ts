// `images.trust` and `images.ignore` of `.podmit.yaml`.
import type { RelatedLocation } from '../findings/finding';
import { isDockerHub, type ImageReference } from '../kubernetes/image-reference';
import { matchesStars } from '../util/wildcard';
import { anyOf, type Attestor, keyAttestor, type Requirement, type RuleMatcher } from './requirement';

/** Any one matching rule is enough, so together they make a single rule. */
export function trustRuleMatcher(rules: readonly TrustRule[]): RuleMatcher {
  return ({ image }) => {
    const matching = rules.filter((rule) => matchesImage(rule.images, image));
    const strictest = ruleFor(matching, image);
    if (!strictest) return [];
    const of = matching.map((rule): Requirement => {
      const attestor = attestorOf(rule);
      return rule.attestation
        ? { type: 'attestation', attestor, predicateType: rule.attestation }
        : { type: 'signature', attestor };
    });
    const label =
      matching.length === 1
        ? `The trust rule for ${strictest.images.join(', ')}`
        : `Each of the ${matching.length} trust rules that cover it`;
    const { source, mode } = strictest;
    return [{ label, source, mode, isTrustRule: true, requirement: anyOf(of) }];
  };
}

/** The strictest of the rules that cover the image. */
export function ruleFor(rules: readonly TrustRule[], image: ImageReference): TrustRule | undefined {
  const matching = rules.filter((rule) => matchesImage(rule.images, image));
  return matching.find((rule) => rule.mode === 'enforce') ?? matching[0];
}

export function matchesImage(patterns: readonly string[], image: ImageReference): boolean {
  const { registry, path, repository, tag, digest } = image;
  const names = isDockerHub(registry)
    ? [`${registry}/${path}`, `docker.io/${repository}`, `docker.io/${repository.replace(/^library\//, '')}`]
    : [`${registry}/${path}`];
  const impliedTag = tag ?? (digest ? undefined : 'latest');
  const tagged = impliedTag ? [...names, ...names.map((name) => `${name}:${impliedTag}`)] : names;
  const spellings = digest ? [...tagged, ...tagged.map((name) => `${name}@${digest}`)] : tagged;
  return patterns.some((pattern) => spellings.some((spelling) => matchesStars(pattern, spelling)));
}

function attestorOf({ key, keyless, notary, requireLog, annotations, repository }: TrustRule): Attestor {
  const common = { annotations, repository, forms: 'all' } as const;
  if (notary) {
    const { name, certificates, subject, timestampCertificates = '' } = notary;
    // An authority that the user trusts for signatures may vouch for their time as well.
    const signer = { certificates, subject, timestampCertificates: `${certificates}\n${timestampCertificates}` };
    return { ...common, name: subject ?? `a certificate under ${name}`, signer: { type: 'notary', ...signer } };
  }
  if (key) return { ...common, ...keyAttestor(key.name, { type: 'key', pem: key.pem, requireLog }) };
  return {
    ...common,
    name: `${keyless?.subject} from ${keyless?.issuer}`,
    signer: { type: 'certificate', requireLog, requireSct: true, mayLackCertificateLog: true },
    accepts: ({ issuer = '', subjects }) =>
      keyless !== undefined &&
      matchesStars(keyless.issuer, issuer) &&
      subjects.some((subject) => matchesStars(keyless.subject, subject)),
  };
}

/** One entry of `images.trust`. It has exactly one of a key, a keyless identity and Notary certificates. */
export interface TrustRule {
  readonly images: readonly string[];
  /** The PEM is already read and known to be valid. The name is its file as the config spells it. */
  readonly key?: { readonly pem: string; readonly name: string };
  readonly keyless?: { readonly issuer: string; readonly subject: string };
  /** `certificates` is their PEM, and `name` their file. */
  readonly notary?: {
    readonly certificates: string;
    readonly name: string;
    readonly subject?: string;
    readonly timestampCertificates?: string;
  };
  /** The predicate type of an attestation that is demanded in place of a signature. */
  readonly attestation?: string;
  readonly requireLog: boolean;
  readonly annotations: Readonly<Record<string, string>>;
  readonly repository?: string;
  readonly mode: 'enforce' | 'audit';
  readonly source: RelatedLocation;
}

/** The `images` section of `.podmit.yaml`. */
export interface ImagesConfig {
  readonly trust: readonly TrustRule[];
  /** The PEM of each key that a policy names in a key management service, by that name. */
  readonly keys?: ReadonlyMap<string, string>;
  readonly ignore: readonly string[];
  readonly uncovered?: 'enforce' | 'audit' | 'ignore';
  /** An absolute path. */
  readonly trustedRoot?: string;
}
