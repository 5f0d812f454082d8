// `images.trust` and `images.ignore` of `.podmit.yaml`.
import { isDockerHub, type ImageReference } from '../kubernetes/image-reference';
import type { TrustRule } from './contract';
import type { Attestor, Demand, Gate } from './model';
import { matchesStars } from './wildcard';

/** Any one matching rule is enough, so together they make a single claim. */
export function trustGate(rules: readonly TrustRule[]): Gate {
  return async ({ image }) => {
    const matching = rules.filter((rule) => matchesImage(rule.images, image));
    const strictest = matching.find((rule) => rule.mode === 'enforce') ?? matching[0];
    if (!strictest) return [];
    const of = matching.map((rule): Demand => ({ type: 'signature', attestor: attestorOf(rule) }));
    const label =
      matching.length === 1
        ? `The trust rule for ${strictest.images.join(', ')}`
        : `Each of the ${matching.length} trust rules that cover it`;
    return [{ label, source: strictest.source, mode: strictest.mode, demand: { type: 'at-least', count: 1, of } }];
  };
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

function attestorOf({ key, keyless, requireLog, annotations, repository }: TrustRule): Attestor {
  const common = { annotations, repository, forms: 'all' } as const;
  if (key) {
    return {
      ...common,
      name: `the key ${key.name}`,
      keyName: key.name,
      signer: { type: 'key', pem: key.pem, requireLog },
    };
  }
  return {
    ...common,
    name: `${keyless?.subject} from ${keyless?.issuer}`,
    signer: { type: 'certificate', requireLog, requireSct: true },
    accepts: ({ issuer = '', subjects }) =>
      keyless !== undefined &&
      matchesStars(keyless.issuer, issuer) &&
      subjects.some((subject) => matchesStars(keyless.subject, subject)),
  };
}
