// Judges what a target has put out, by the facts of its clusters.
import { analyse } from '../engine/analyse';
import { listOf } from '../util/words';
import { NotRendered } from './not-rendered';
import type { Sources } from './sources';
import type { Rendering, Placement, JudgedRendering } from './target';

export function admit(
  { id, target, clusters, environment }: Placement,
  rendering: Rendering,
  sources: Sources,
): JudgedRendering {
  const { text, defaultNamespace, unreadValues = [], unrenderedParts = [] } = rendering;
  const analysis = analyse(text, environment, { defaultNamespace, isRendered: true });
  const judged = { ...rendering, id, target, clusters, environment, sources, analysis };
  if (unreadValues.length === 0) return judged;

  // What cannot be seen may supply any setting that is missing, so that is no finding, and no pass either.
  const lacking = analysis.findings.filter(({ missing, mode }) => missing && mode !== 'audit');
  const rules = listOf([...new Set(lacking.map(({ rule }) => rule))]);
  const reason = `its values from ${listOf(unreadValues)} cannot be read, and nothing else satisfies ${rules}`;
  const unrenderedPart = new NotRendered(
    reason,
    undefined,
    'Set the security context among the values that can be read.',
  );
  const partial = analyse(text, environment, { defaultNamespace, partial: true }, analysis);
  return {
    ...judged,
    analysis: partial,
    unrenderedParts: lacking.length > 0 ? [...unrenderedParts, unrenderedPart] : unrenderedParts,
  };
}
