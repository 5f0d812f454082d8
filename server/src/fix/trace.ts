// A rendering's source map knows only the fields of its findings. A UID, for one, is not among them.
import type { LocatedRendering } from '../deploy/locate';
import { NotRendered, unless } from '../deploy/not-rendered';
import type { SourceChange } from '../deploy/source-map';
import type { Resource } from '../kubernetes/resource';
import type { Change } from '../yaml/edit/change';
import { Declined, type Draft } from './draft';

/** What the sources need for any changes to a rendered resource. Those that no finding proposes are traced first. */
export async function traceToSource(
  draft: Draft,
  rendering: LocatedRendering,
  resource: Resource,
  changes: readonly Change[],
): Promise<SourceChange[] | Declined> {
  const { analysis, target } = rendering;
  if (!target.via) return draft.toSource(rendering, resource, changes);
  const proposals = analysis.findings.flatMap((finding) => (finding.resource === resource ? finding.proposals : []));
  const traced = new Set(proposals.flatMap((proposal) => proposal.changes).map(({ path }) => path.join()));
  if (changes.every(({ path }) => traced.has(path.join()))) return draft.toSource(rendering, resource, changes);

  // A field that is missing has no origin. Where the image beside it came from shows where its container did.
  const images = analysis.images.flatMap(({ use }) => (use.resource === resource ? use.value : []));
  const values = [...changes.map(({ path }) => resource.document.root.get(...path)), ...images];
  const sourceMap = await unless(NotRendered, () => rendering.trace(values.map((value) => ({ resource, value }))));
  if (!sourceMap) return new Declined(`the ${target.noun} would no longer render`);
  return draft.toSource({ ...rendering, sourceMap }, resource, changes);
}
