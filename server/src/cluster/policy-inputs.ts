// A cluster's policies with all that they may read, ready to be compiled on any thread.
import type { LocatedPolicy } from '../deploy/target';
import { type EngineName, isPolicy } from '../kubernetes/policy-kinds';
import { isCore, type Resource } from '../kubernetes/resource';
import type { PolicyCode, PolicySet } from '../policy';
import type { PolicyResources } from '../policy/resources';
import type { ProjectResource } from '../policy/source';
import { definedBy } from '../project/file-summary';
import { contentsOfSecret, secretsOf } from '../project/secrets';
import { getOrCompute } from '../util/collections';
import type { Secrets } from '../util/mask';
import { type Document, placedAt, readDocuments } from '../yaml/document';
import { mentionedKinds } from '../yaml/split';
import type { Path } from '../yaml/value';
import { notAmong } from './policies';

export interface PolicyInputs<R = Resource> extends Pick<
  PolicyResources,
  'keys' | 'ignoredImages' | 'trustedRoot' | 'recorded' | 'regoBuilds'
> {
  /** Those of the policies, and of any others that the project's files hold. */
  readonly engines: readonly EngineName[];
  readonly policies: readonly (Omit<LocatedPolicy, 'resource'> & { readonly resource: R })[];
  /** The documents of the kinds that a policy may ask the cluster for. */
  readonly readable: readonly string[];
  readonly ofSnapshot: readonly R[];
}

/**
 * Any policy may ask for a ConfigMap or a Secret, and one with parameters for the kind that it names. policy-controller has its
 * selectors in its webhook.
 */
function kindsReadBy(policies: readonly LocatedPolicy[]): Set<string> {
  const texts = new Set(policies.map(({ resource }) => resource.document.text));
  const ofParameters = [...texts].filter((text) => text.includes('paramKind')).flatMap(mentionedKinds);
  const hasController = policies.some(({ resource }) => resource.kind === 'ClusterImagePolicy');
  const ofController = hasController ? ['ValidatingWebhookConfiguration'] : [];
  return new Set(policies.length > 0 ? ['ConfigMap', 'Secret', ...ofParameters, ...ofController] : []);
}

/**
 * Kyverno's own Deployment says which exceptions it heeds and which ConfigMap is its own. It is looked for only if there
 * is one of those, since the facts then depend on every file with a Deployment.
 */
export function readableBy(policies: readonly LocatedPolicy[], documentsOfKind: (kind: string) => string[]): string[] {
  const texts = [...kindsReadBy(policies)].flatMap(documentsOfKind);
  const needsKyverno =
    policies.some(({ resource }) => resource.kind === 'PolicyException') ||
    texts.some((text) => text.includes('resourceFilters'));
  const deployments = needsKyverno ? documentsOfKind('Deployment') : [];
  return [...new Set([...texts, ...deployments.filter((text) => /\bname\W+kyverno(?![\w-])/.test(text))])];
}

export function compileFrom(inputs: PolicyInputs, { compile }: PolicyCode): PolicySet {
  const { policies, keys, ignoredImages, trustedRoot, recorded, regoBuilds } = inputs;
  return compile(policies.map(asProjectResource), {
    find: finderIn(inputs),
    keys,
    ignoredImages,
    trustedRoot,
    recorded,
    regoBuilds,
  });
}

function asProjectResource({ file, resource, places, isStored }: LocatedPolicy): ProjectResource {
  const definedAt = places?.get('');
  return { file, resource, isStored, locate: definedAt && (({ path }) => places?.get(path.join()) ?? definedAt) };
}

function finderIn({ policies, readable, ofSnapshot }: PolicyInputs): PolicyResources['find'] {
  const parsed = new Map<string, Resource[]>();
  const found = new Map<string, Resource[]>();
  return (kind, name) =>
    getOrCompute(found, `${kind} ${name}`, () => {
      const texts = readable.filter((text) => text.includes(kind) && text.includes(name ?? ''));
      const resources = texts.flatMap((text) => getOrCompute(parsed, text, () => definedBy(readDocuments(text))));
      const fits = (resource: Resource): boolean =>
        resource.kind === kind && (name === undefined || resource.name === name);
      const own = [...resources.filter((one) => !isPolicy(one)), ...policies.map(({ resource }) => resource)].filter(
        fits,
      );
      return [...own, ...notAmong(own, ofSnapshot.filter(fits))];
    });
}

/** Of a snapshot's other objects it has only some fields, so they are no parameters. Its one Deployment is Kyverno's. */
export function isWhole(resource: Resource): boolean {
  return isCore(resource, 'ConfigMap') || resource.kind === 'Deployment' || isPolicy(resource);
}

/** A policy can read a Secret through an expression or as its parameters, and may compute the name. */
export function secretsReadBy(inputs: PolicyInputs): Secrets {
  const readsSecrets = ({ resource }: LocatedPolicy): boolean =>
    resource.value.get('spec', 'paramKind', 'kind').string === 'Secret' ||
    /resource\.Get\([^)]*secrets/.test(resource.document.text);
  return inputs.policies.some(readsSecrets) ? secretsOf(finderIn(inputs)('Secret').flatMap(contentsOfSecret)) : [];
}

/** A resource as plain data. It keeps its parsed form, so that the thread which gets it need parse nothing. */
export interface PlainResource extends Omit<Resource, 'value' | 'document'> {
  readonly document: Pick<Document, 'tree' | 'text' | 'start'>;
  readonly path: Path;
}

export function packResource({ value, document: { tree, text, start }, ...rest }: Resource): PlainResource {
  return { ...rest, document: { tree, text, start }, path: value.path };
}

export function unpackResource({ document: plain, path, ...rest }: PlainResource): Resource {
  const document = placedAt(plain, plain.start);
  return { ...rest, document, value: document.root.get(...path) };
}

export function mapResources<A, B>(inputs: PolicyInputs<A>, change: (resource: A) => B): PolicyInputs<B> {
  const policies = inputs.policies.map((policy) => ({ ...policy, resource: change(policy.resource) }));
  return { ...inputs, policies, ofSnapshot: inputs.ofSnapshot.map(change) };
}
