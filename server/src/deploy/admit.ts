// Judges what a target has put out, by the facts of its clusters.
import { analyse } from '../engine/analyse';
import { listOf } from '../util/words';
import { NotRendered } from './not-rendered';
import type { Sources } from './sources';
import type { Build, Placement, Rendering } from './target';

export function admit({ id, target, clusters, environment }: Placement, build: Build, sources: Sources): Rendering {
  const { text, defaultNamespace, unseen = [], gaps = [] } = build;
  const analysis = analyse(text, environment, { defaultNamespace });
  const rendering = { ...build, id, target, clusters, environment, sources, analysis };
  if (unseen.length === 0) return rendering;

  // What cannot be seen may supply any setting that is missing, so that is no finding, and no pass either.
  const lacking = analysis.findings.filter(({ missing, mode }) => missing && mode !== 'audit');
  const rules = listOf([...new Set(lacking.map(({ rule }) => rule))]);
  const reason = `its values from ${listOf(unseen)} cannot be read, and nothing else satisfies ${rules}`;
  const gap = new NotRendered(reason, undefined, 'Set the security context among the values that can be read.');
  const partial = analyse(text, environment, { defaultNamespace, partial: true }, analysis);
  return { ...rendering, analysis: partial, gaps: lacking.length > 0 ? [...gaps, gap] : gaps };
}
