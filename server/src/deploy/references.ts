// Finds the resources that a declaration refers to: its source, and the ConfigMaps and Secrets that hold its values.
import path from 'node:path';
import type { Location } from '../findings/finding';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { documentsWith } from '../project/file-summary';
import { isInside } from '../project/files/paths';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../util/collections';
import type { Path, Value } from '../yaml/value';
import type { Origin } from './derived';
import { NotRendered, orReason, unless } from './not-rendered';
import { type Build, type BuildContext, lineage, type Renderable, type Target } from './target';

/** What a planner is given. Whatever it finds through this is an input of the declaration. */
export interface PlanContext extends BuildContext {
  /** Where the declaration's name is written. */
  readonly home: Location;
  /** The declaration's own. */
  readonly namespace?: string;
  /** Whether a null in the declaration reaches its controller. A client-side apply drops it. */
  readonly keepsNulls: boolean;
  /** Nothing if the project has none. Throws `NotRendered` if it has several that differ. */
  find(reference: ResourceReference): Promise<Origin | undefined>;
}

/** Reads a declaration, and says what to render for it. Rejects with `NotRendered`. */
export type DeclarationPlanner = (declaration: Origin, context: PlanContext) => Promise<Renderable>;

export interface ResourceReference {
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
  /** For a resource that has the name inside it, and is itself called something else. */
  readonly test?: (resource: Resource) => boolean;
}

const resourcesByBuild = new WeakMap<Build, Map<string, ReadonlyMap<string, readonly Resource[]>>>();

/** The resources of one kind in a build, by name. */
export function resourcesIn(build: Build, kind: string): ReadonlyMap<string, readonly Resource[]> {
  const byKind = getOrCompute(resourcesByBuild, build, () => new Map());
  return getOrCompute(byKind, kind, () => {
    const documents = build.text.includes(kind) ? documentsWith(build.text, (other) => other === kind) : [];
    const resources = documents.filter(({ problem }) => !problem).flatMap(resourcesOf);
    return groupBy(
      resources.filter((resource) => resource.kind === kind),
      ({ name }) => name,
    );
  });
}

/** It looks beside the declaration, then in what leads to it, and then in the rest of the project as that stands alone. */
export async function findResource(
  reference: ResourceReference,
  parent: Target,
  context: BuildContext,
): Promise<Origin | undefined> {
  for (const target of lineage(parent)) {
    const [found] = matchesIn(await context.build(target), reference);
    if (found) return found;
  }
  const foundIn = async (holders: readonly Target[]): Promise<Origin[]> => {
    const builds = await Promise.all(holders.map((holder) => unless(NotRendered, () => context.build(holder))));
    return builds.filter(isDefined).flatMap((build) => matchesIn(build, reference));
  };
  // A repository with several clusters has a folder for each, with sources and variables of the same names.
  const cluster = path.dirname(lineage(parent).at(-1)?.manifest ?? '');
  const holders = context.holdersOf(reference.name);
  const nearby = await foundIn(holders.filter(({ manifest }) => isInside(cluster, manifest)));
  const all = nearby.length > 0 ? nearby : await foundIn(holders);

  const inNamespace = all.filter(({ resource }) => resource.namespace === reference.namespace);
  const contentOf = ({ value }: Origin): string =>
    JSON.stringify(['spec', 'data', 'stringData'].map((key) => value.get(key).toData()));
  const [found, another] = uniqueBy(inNamespace.length > 0 ? inNamespace : all, contentOf);
  if (another) throw new NotRendered(`the project has different versions of ${reference.kind} ${reference.name}`);
  return found;
}

function matchesIn(build: Build, { kind, name, namespace, test }: ResourceReference): Origin[] {
  const byName = resourcesIn(build, kind);
  const named = test ? [...byName.values()].flat().filter(test) : (byName.get(name) ?? []);
  const fits = (resource: Resource): boolean =>
    !namespace || (resource.namespace ?? build.defaultNamespace ?? namespace) === namespace;
  return named.filter(fits).map((resource) => ({ build, resource, value: resource.value }));
}

/** One entry of a ConfigMap or a Secret. */
export interface DataItem {
  readonly origin: Origin;
  /** Absent if it is encrypted. */
  readonly text?: string;
}

/** Kinds from which a controller makes a Secret, whose content is then in no file. */
const SECRET_MAKERS = ['ExternalSecret', 'SealedSecret'];

/** The entries of the ConfigMap or Secret that a reference of Flux's names. Nothing if they cannot be known. */
export async function dataReferredTo(
  reference: Value,
  context: PlanContext,
): Promise<ReadonlyMap<string, DataItem> | undefined> {
  const kind = reference.get('kind').string ?? '';
  const name = reference.get('name').string ?? '';
  const find = (wanted: string): Promise<Origin | NotRendered | undefined> =>
    orReason(() => context.find({ kind: wanted, name, namespace: context.namespace }));
  const found = await find(kind);
  if (found instanceof NotRendered) return undefined;
  if (found) return entriesOfData(found);
  const makers = kind === 'Secret' ? await Promise.all(SECRET_MAKERS.map(find)) : [];
  return reference.get('optional').boolean && !makers.some(isDefined) ? new Map() : undefined;
}

function entriesOfData(holder: Origin): Map<string, DataItem> {
  const items = new Map<string, DataItem>();
  for (const field of ['data', 'stringData']) {
    for (const [key, value] of holder.value.get(field).entries) {
      const written = String(value.scalar ?? '');
      const isEncoded = field === 'data' && holder.resource.kind === 'Secret' && !isEncrypted(written);
      const text = isEncoded ? Buffer.from(written, 'base64').toString() : written;
      items.set(key, { origin: { ...holder, value }, text: isEncrypted(text) ? undefined : text });
    }
  }
  return items;
}

/** By SOPS, which only the cluster has the key for. */
function isEncrypted(text: string): boolean {
  return text.includes('ENC[AES256_GCM,') || text.includes('-----BEGIN AGE ENCRYPTED FILE-----');
}

/** A scalar as text. Nothing if it is absent or empty. */
export function textAt(value: Value, ...steps: Path): string | undefined {
  return value.get(...steps).scalar?.toString() || undefined;
}

export function textsAt(value: Value, ...steps: Path): string[] {
  return value
    .get(...steps)
    .items.map((item) => textAt(item))
    .filter(isDefined);
}
