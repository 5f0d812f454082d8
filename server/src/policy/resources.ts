// What a policy would ask the cluster for, as far as the project defines it.
import { isDeepStrictEqual } from 'node:util';
import { isRecorded, type ObjectQuery } from '../kubernetes/recorded';
import { isCore, type Resource, stringsOf } from '../kubernetes/resource';
import { selects } from '../kubernetes/selector';
import { Unknown } from '../kubernetes/tristate';
import type { Data } from '../yaml/node';
import type { Value } from '../yaml/value';
import type { RegoBuilds } from './gatekeeper/rego/program';

export interface PolicyResources {
  /** The project's resources of a kind, in any namespace. With a name, only those of that name. */
  readonly find: (kind: string, name?: string) => readonly Resource[];
  /** Throws an `Unknown` for a ConfigMap of which the snapshot lacks something that the policy can read. */
  readonly assertReadable?: (resource: Resource) => void;
  /** What the snapshot has looked for. */
  readonly recorded?: readonly ObjectQuery[];
  /** The text of `images.trustedRoot`, which is taken to describe the Sigstore that the policies name. */
  readonly trustedRoot?: string;
  /** What `opa` has made of the Rego of Gatekeeper's templates. */
  readonly regoBuilds?: RegoBuilds;
  /** `images.ignore`. */
  readonly ignoredImages?: readonly string[];
  /** `images.keys`. */
  readonly keys?: ReadonlyMap<string, string>;
}

/** The kind that a CEL expression asks for by its plural. Throws an `Unknown` for any that holds no plain data. */
export function dataKindOf(plural: string): 'Secret' | 'ConfigMap' {
  if (plural === 'configmaps') return 'ConfigMap';
  if (plural === 'secrets') return 'Secret';
  throw new Unknown(`it asks the cluster for ${plural}`);
}

/** A resource that names no namespace is of a kind that has none, or may be applied to any. So it serves if no other does. */
function inNamespace(resources: readonly Resource[], namespace: string | undefined): Resource[] {
  const exact = resources.filter((resource) => resource.namespace === namespace);
  return exact.length > 0 ? exact : resources.filter((resource) => !resource.namespace);
}

/** The `data` of a ConfigMap or Secret as the API server returns it. Throws an `Unknown` unless the project is clear. */
export function dataOf(
  project: PolicyResources,
  kind: 'Secret' | 'ConfigMap',
  namespace: string,
  name: string,
): Record<string, string> {
  const named = project.find(kind, name).filter((resource) => isCore(resource, kind));
  const found = inNamespace(named, namespace);
  const [first, ...others] = found.map(contentOf);
  const what = `the ${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  if (!first) throw new Unknown(`${what} was not found in the project`);
  if (found.some(({ document, value }) => document.templated || value.get('sops').isSet)) {
    throw new Unknown(`${what} is a template or is encrypted`);
  }
  for (const resource of found) project.assertReadable?.(resource);
  if (others.some((other) => !isDeepStrictEqual(other, first))) throw new Unknown(`${what} has several definitions`);
  return first;
}

function contentOf({ value }: Resource): Record<string, string> {
  const plain = [...stringsOf(value.get('stringData'))];
  const encoded = plain.map(([key, text]) => [key, Buffer.from(text).toString('base64')] as const);
  return Object.fromEntries([...stringsOf(value.get('data')), ...encoded]);
}

/** What a `paramRef` selects. If the project has none, it throws an `Unknown` unless a snapshot has looked for it too. */
export function paramsOf(
  paramKind: Value,
  paramRef: Value,
  requestNamespace: string | undefined,
  project: PolicyResources,
): Data[] {
  const kind = paramKind.get('kind').string ?? '';
  const name = paramRef.get('name').string;
  const namespace = paramRef.get('namespace').string || requestNamespace;
  const isSelected = ({ value }: Resource): boolean =>
    selects(paramRef.get('selector'), { known: stringsOf(value.get('metadata', 'labels')) }) === true;
  const candidates = project.find(kind, name).filter(isSelected);
  const found = inNamespace(candidates, namespace);
  const what = `its parameters, ${name ? `the ${kind} ${name}` : `a ${kind}`},`;
  const query = { kind, namespace, name, selector: paramRef.get('selector').toData() };
  // The snapshot has the kinds that the built-in plugins read only in part, so they are not among what is found.
  const isAbsent = isRecorded(
    project.recorded?.filter((one) => one.name ?? one.selector),
    query,
  );
  if (found.length === 0 && !isAbsent) throw new Unknown(`${what} were not found in the project`, paramRef);
  for (const resource of found) project.assertReadable?.(resource);

  return found.map(({ value }) => {
    const data = value.get('sops').isSet ? undefined : value.toData();
    if (data === undefined) throw new Unknown(`${what} cannot be read`, paramRef);
    return data;
  });
}
