// Everything that differs between two renderings of one target, in objects of any kind.
import { MARK_PREFIX, type JudgedRendering } from '../deploy/target';
import { resourcesOf, type Resource } from '../kubernetes/resource';
import { readDocuments } from '../yaml/document';
import type { Span } from '../yaml/span';
import { normalizeBreaks, split } from '../yaml/split';
import type { Value } from '../yaml/value';

/** One scalar that has come, gone or changed. */
export interface Difference {
  readonly resourceId: string;
  /** As it was before, unless it is new. */
  readonly resource: Resource;
  readonly before: Value;
  readonly after: Value;
}

/** A chart puts a hash of its values into an annotation, so that pods restart when they change. */
const CHECKSUM = /^[\da-f]{32,}$/;

export function differencesBetween(before: JudgedRendering, after: JudgedRendering): Difference[] {
  const changed = changedDocuments(before.analysis.text, after.analysis.text);
  const earlier = resourcesById(before, changed.before);
  const later = resourcesById(after, changed.after);
  const differences: Difference[] = [];
  for (const [resourceId, resource] of new Map([...later, ...earlier])) {
    const absent = resource.value.get(-1);
    compare(earlier.get(resourceId)?.value ?? absent, later.get(resourceId)?.value ?? absent, (old, now) => {
      differences.push({ resourceId, resource, before: old, after: now });
    });
  }
  return differences.filter((difference) => !isBookkeeping(difference));
}

/** The keys on the way to the scalar, without the indexes of lists. */
export function keysOf({ before, after }: Difference): string[] {
  return (after.isSet ? after : before).path.filter((step) => typeof step === 'string');
}

function isBookkeeping(difference: Difference): boolean {
  const keys = keysOf(difference);
  const isChecksum = ({ string = '' }: Value): boolean => CHECKSUM.test(string);
  if (keys.length === 1 && keys[0]?.startsWith(MARK_PREFIX)) return true;
  return keys.includes('annotations') && isChecksum(difference.before) && isChecksum(difference.after);
}

/** Where the documents start whose text differs. Only those are worth parsing. */
function changedDocuments(before: string, after: string): Record<'before' | 'after', ReadonlySet<number>> {
  const earlier = split(normalizeBreaks(before));
  const later = split(normalizeBreaks(after));
  const textAt = (text: string, span: Span | undefined): string | undefined => span && text.slice(span.start, span.end);
  const differs = (_: Span, index: number): boolean =>
    earlier.length !== later.length || textAt(before, earlier[index]) !== textAt(after, later[index]);
  const starts = (sections: readonly Span[]): Set<number> =>
    new Set(sections.filter(differs).map(({ start }) => start));
  return { before: starts(earlier), after: starts(later) };
}

function resourcesById(rendering: JudgedRendering, starts: ReadonlySet<number>): Map<string, Resource> {
  const { text, documents } = rendering.analysis;
  const known = documents.map(({ document }) => document);
  const resources = readDocuments(text, { select: (_, start) => starts.has(start), known }).flatMap(resourcesOf);
  return new Map(resources.map((resource) => [rendering.resourceId(resource), resource]));
}

/** A null, an empty map and an empty list all count as absent. */
function compare(before: Value, after: Value, report: (before: Value, after: Value) => void): void {
  if (before.scalar !== after.scalar) report(before, after);
  for (const key of new Set([...before.keys, ...after.keys])) compare(before.get(key), after.get(key), report);
  if (before.kind !== 'list' && after.kind !== 'list') return;
  const earlier = itemsByName(before);
  const later = itemsByName(after);
  // Init containers run in turn, and a patch can move them.
  const moved = before.step === 'initContainers' ? firstMoved(earlier, later) : undefined;
  if (moved) report(moved.get('name'), after.get(moved.step ?? -1, 'name'));
  for (const name of new Set([...earlier.keys(), ...later.keys()])) {
    compare(earlier.get(name) ?? before.get(-1), later.get(name) ?? after.get(-1), report);
  }
}

function firstMoved(earlier: ReadonlyMap<string, Value>, later: ReadonlyMap<string, Value>): Value | undefined {
  const order = [...later.keys()].filter((name) => earlier.has(name));
  return [...earlier].filter(([name]) => later.has(name)).find(([name], index) => order[index] !== name)?.[1];
}

/** Removing one item must not make all those after it look changed. */
function itemsByName({ items }: Value): Map<string, Value> {
  const byName = new Map<string, Value>();
  for (const item of items) {
    const name = String(item.get('name').scalar ?? item.scalar);
    byName.set(byName.has(name) ? `${name} ${item.step}` : name, item);
  }
  return byName;
}
