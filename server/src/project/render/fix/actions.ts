// The lightbulb for a finding of a rendering, and pinning. Each edit is offered only after a new rendering confirms it.
import { hardenTitle } from '../../../engine/fix';
import { menuOf, type Offer } from '../../../engine/menu';
import type { Action, FileEdit, Finding, ImageReport } from '../../../engine/report';
import { parseImageReference } from '../../../kubernetes/image-reference';
import type { Fix } from '../../../rules/rule';
import { findingId, resourceOf, workloadId, type Judged } from '../judge';
import type { Sighting } from '../report';
import type { Draft } from './draft';
import { effectsOf, losesSettings } from './effects';
import { amendmentsFor, hardenWorkloads, openFindings } from './harden';

type Sightings<T> = readonly [Sighting<T>, ...Sighting<T>[]];

export async function actionsFor(start: Draft, file: string, sightings: Sightings<Finding>): Promise<Action[]> {
  const [first] = sightings;
  const [whole, ...own] = await Promise.all([
    makeRestricted(start, first),
    ...first.item.fixes.map((fix) => quickFix(start, sightings, fix)),
  ]);
  const offers = own.filter((offer) => offer !== undefined);
  return menuOf(whole, offers).map((action) => ({
    ...action,
    title: action.title + elsewhere(action.edits, file, start),
  }));
}

/** Renderings that share a finding may need the edit in different places, such as the values of two releases. */
async function quickFix(start: Draft, sightings: Sightings<Finding>, { title, safe }: Fix): Promise<Offer | undefined> {
  const amendments = sightings.flatMap(({ traced, item }) => {
    const [resource, fix] = [
      resourceOf(item, traced.analysis),
      item.fixes.find((candidate) => candidate.title === title),
    ];
    return (resource && fix && amendmentsFor(traced, resource, fix.changes)) ?? [];
  });
  const draft = start.amended(amendments);
  const effects = effectsOf(await draft?.compare(start));
  if (!draft || !effects || (safe && effects.some(losesSettings))) return undefined;
  for (const { traced, item } of sightings) {
    const after = await draft.judged(traced.build);
    if (!after || after.analysis.findings.some((finding) => findingId(after, finding) === findingId(traced, item)))
      return undefined;
  }
  return { title, edits: draft.editsSince(start), safe };
}

async function makeRestricted(
  start: Draft,
  { traced, item: { workload } }: Sighting<Finding>,
): Promise<Action | undefined> {
  if (!workload) return undefined;
  const id = workloadId(traced, workload);
  const before = openFindings(start, traced, id);
  const hardened = before.some(({ missing }) => missing) ? await hardenWorkloads(start, traced.build, [id]) : undefined;
  const after = await hardened?.draft.judged(traced.build);
  if (!hardened || !after) return undefined;
  const known = new Set(traced.analysis.findings.map((finding) => findingId(traced, finding)));
  const open = new Set(before.map((finding) => findingId(traced, finding)));
  const left = after.analysis.findings.filter((finding) => {
    const wasSilenced = known.has(findingId(after, finding)) && !open.has(findingId(after, finding));
    return (
      finding.workload && workloadId(after, finding.workload) === id && finding.severity !== 'info' && !wasSilenced
    );
  });
  if (left.length >= before.length) return undefined;
  return { title: hardenTitle(workload.name, before, left), edits: hardened.draft.editsSince(start) };
}

/** An edit to a file that is not on the screen must not come as a surprise. */
function elsewhere(edits: readonly FileEdit[], file: string, { sources }: Draft): string {
  const names = edits.map((edit) => sources.boundary.name(edit.file));
  return edits.every((edit) => edit.file === file) ? '' : `, in ${names.join(' and ')}`;
}

/** The first way to pin that gives this image the digest, and leaves alone every image that is not the same. */
export async function pinImage(
  start: Draft,
  { traced, item: { use } }: Sighting<ImageReport>,
  digest: string,
): Promise<FileEdit | undefined> {
  const isPinned = (image: string): boolean => {
    const pinned = parseImageReference(image);
    return (
      pinned?.digest === digest && pinned.registry === use.reference?.registry && pinned.path === use.reference.path
    );
  };
  const imagesOf = ({ analysis }: Judged): string[] => analysis.images.map((image) => image.use.text);
  for (const amendments of traced.tracer.pins(use, digest)) {
    const draft = start.amended(amendments);
    const changes = (await draft?.compare(start))?.flatMap(({ before, after }) =>
      imagesOf(before)
        .map((from, index) => ({ from, to: imagesOf(after)[index] ?? '' }))
        .filter(({ from, to }) => from !== to),
    );
    if (changes?.length && changes.every(({ from, to }) => from === use.text && isPinned(to)))
      return draft?.editsSince(start)[0];
  }
  return undefined;
}
