// Which requests policy-controller gets, and which of its policies match an image in one.
import { regExpTest } from '../../expressions/regexp';
import type { ImageSubject } from '../../images/requirement';
import { type AdmissionRequest, podRequestAfter, requestAfter, requestFor } from '../../kubernetes/admission-request';
import type { ImageReference } from '../../kubernetes/image-reference';
import { KINDS, pluralOf, rowOf } from '../../kubernetes/kinds';
import { selects, selectsNamespace } from '../../kubernetes/selector';
import { all, any, isUnknown, orUnknown, type Tristate, Unknown } from '../../kubernetes/tristate';
import { weakMemo } from '../../util/memo';
import type { Value } from '../../yaml/value';
import { InvalidPolicy, written } from '../reader';

/** The kinds that its webhook is called for, by their group. */
const ADMITTED: Readonly<Record<string, readonly string[]>> = {
  '': ['Pod'],
  apps: ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet'],
  batch: ['Job', 'CronJob'],
};

/** The requests that name the image: the resource's own, and those of its controllers. */
export const requestsFor = weakMemo((subject: ImageSubject): AdmissionRequest[] => {
  if (!subject.container && !rowOf(subject.resource, KINDS)) return [];
  const own = requestFor(subject);
  const next = requestAfter(own);
  const later = !next ? [] : next.kind === 'Pod' ? [next] : [next, podRequestAfter(own)];
  return [own, ...later].filter(({ group, kind }) => Object.hasOwn(ADMITTED, group) && ADMITTED[group]?.includes(kind));
});

export function isSelected({ namespaceLabels }: AdmissionRequest, selectors: readonly Value[]): Tristate {
  const answer = any(selectors.map((selector) => selectsNamespace(selector, namespaceLabels)));
  return isUnknown(answer)
    ? new Unknown(`policy-controller acts only where it is asked to, and ${answer.why}`)
    : answer;
}

export function policyMatches(spec: Value, request: AdmissionRequest, image: ImageReference): Tristate {
  const resources = spec.get('match').items;
  return all([
    resources.length === 0 || any(resources.map((resource) => orUnknown(() => resourceMatches(resource, request)))),
    any(spec.get('images').items.map((pattern) => orUnknown(() => globMatches(pattern.get('glob'), image)))),
  ]);
}

/** A version that is left out matches none. */
function resourceMatches(resource: Value, { group, version, kind, labels }: AdmissionRequest): Tristate {
  const text = (key: string): string => written(resource.get(key)).string ?? '';
  const isNamed = text('resource') === pluralOf(kind) && text('group') === group;
  return isNamed && [version, '*'].includes(text('version')) && selects(resource.get('selector'), labels);
}

const SHORT_GLOBS = new Map([
  ['*', 'index.docker.io/library/*'],
  ['*/*', 'index.docker.io/*/*'],
]);

/** Throws an `InvalidPolicy` for one that policy-controller refuses. */
export function globIn(field: Value): string {
  const glob = written(field).string ?? '';
  if (!glob) throw new InvalidPolicy('each item of images needs a glob', field);
  if (!/^[\w:/*.@-]+$/.test(glob))
    throw new InvalidPolicy('a glob is no regular expression, and its only wildcards are * and **', field);
  return SHORT_GLOBS.get(glob) ?? glob;
}

/** The webhook resolves the tag first. So it matches `registry/repository@digest`, which has no tag. */
function globMatches(field: Value, { registry, repository, digest }: ImageReference): Tristate {
  const glob = globIn(field);
  const name = `${registry === 'docker.io' ? 'index.docker.io' : registry}/${repository}`;
  if (digest) return fits(glob, `${name}@${digest}`);
  const [, ofName, ofDigest] = /^(.*)@(sha256:\**[\da-f].*)$/.exec(glob) ?? [];
  if (ofName && ofDigest) return fits(ofName, name) && new Unknown('a glob names a digest, and the image a tag', field);
  // No glob can spell out what stands here for the digits.
  return fits(glob, `${name}@sha256:?`);
}

/** `*` stops at a slash, and `**` does not. */
function fits(glob: string, text: string): boolean {
  const pattern = glob.replace(/\*\*|[*.]/g, (token) => (token === '.' ? '\\.' : token === '*' ? '[^/]*' : '.*'));
  return regExpTest(`^${pattern}$`)(text);
}
