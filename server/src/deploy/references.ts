// Finds the resources that a declaration refers to: its source, and the ConfigMaps and Secrets that hold its values.
import type { Location } from '../findings/finding';
import { isDefined } from '../util/collections';
import type { Path, Value } from '../yaml/value';
import { NotRendered, orReason } from './not-rendered';
import type { Origin } from './origin';
import type { ResourceReference } from './resources';
import type { Field } from './source-map';
import type { Renderable, RenderContext } from './target';

/** What a planner is given. Whatever it finds through this is an input of the declaration. */
export interface PlanContext extends Pick<RenderContext, 'sources' | 'settings'> {
  /** Where the declaration's name is written. */
  readonly definedAt: Location;
  /** The declaration's own. */
  readonly namespace?: string;
  /** Whether a null in the declaration reaches its controller. A client-side apply drops it. */
  readonly keepsNulls: boolean;
  /** Nothing if the project has none. Throws `NotRendered` if it has several that differ. */
  find(reference: ResourceReference): Promise<Origin | undefined>;
  /** The names of the resources of a kind that have the word, in order. Some may be in other namespaces or clusters. */
  readonly namesOf: (kind: string, word?: string) => readonly string[];
}

/** Reads a declaration, and says what to render for it. Rejects with `NotRendered`. */
export type DeclarationPlanner = (declaration: Origin, context: PlanContext) => Promise<Renderable>;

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
      const text = entryText({ ...holder, value });
      items.set(key, { origin: { ...holder, value }, text: isEncrypted(text) ? undefined : text });
    }
  }
  return items;
}

/** The text of a scalar. An entry of a Secret's `data` is decoded. */
export function entryText({ resource, value }: Field): string {
  const written = String(value.scalar ?? '');
  const isEncoded = value.parent?.step === 'data' && resource.kind === 'Secret' && !isEncrypted(written);
  return isEncoded ? Buffer.from(written, 'base64').toString() : written;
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
