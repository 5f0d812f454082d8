// The few functions that every rule and fix case goes through.
import { analyse } from '../../server/src/engine/analyse';
import type { Context } from '../../server/src/engine/context';
import { hardenAll, quickFixes } from '../../server/src/engine/fix';
import { applySplices } from '../../server/src/yaml/span';
import { toYaml } from './folder';

/** A text, an object, or one object for each document. */
export type Source = string | object;

export const textOf = (source: Source) => (typeof source === 'string' ? source : toYaml(...[source].flat()));

export const analysed = (source: Source, context?: Context) => analyse(textOf(source), context);

export const rules = (source: Source, context?: Context) =>
  analysed(source, context)
    .findings.map(({ rule }) => rule)
    .sort();

/** Each finding as `rule: underlined text`, in file order. */
export function underlined(source: Source, context?: Context) {
  const { text, findings } = analysed(source, context);
  return findings.map(({ rule, span }) => `${rule}: ${text.slice(span.start, span.end)}`);
}

export const checks = (source: Source, context?: Context) =>
  analysed(source, context).workloads.flatMap((workload) => workload.checks);

/** Every quick fix that is offered, with the text that it leaves. */
export function offers(source: Source, context?: Context) {
  const analysis = analysed(source, context);
  return analysis.findings.flatMap((finding) =>
    quickFixes(analysis, finding).map(({ title, splices }) => ({
      rule: finding.rule,
      title,
      text: applySplices(analysis.text, splices),
    })),
  );
}

export function hardened(source: Source, context?: Context) {
  const analysis = analysed(source, context);
  return applySplices(analysis.text, hardenAll(analysis).splices);
}
