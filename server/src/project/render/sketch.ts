// What the text of one file shows by itself, without any rendering.
import { analyse, type Analysis } from '../../engine/analyse';
import type { Context } from '../../engine/context';
import type { Finding } from '../../engine/report';
import { silencer } from '../../engine/suppress';
import type { ParseCache } from '../../yaml/document';
import type { Span } from '../../yaml/span';
import type { Build, Fragment, Reading } from './build';
import type { Sources } from './sources';

/** Explicit bad values only, unless no build does anything to the file that matters. */
export function sketch(
  file: string,
  builds: readonly Build[],
  sources: Sources,
  given: Context,
  cache?: ParseCache,
): Analysis {
  const readings = builds.map((build) => build.unrendered(file, sources));
  const [first] = readings;
  const agreed = readings.every(({ namespace }) => namespace === first?.namespace);
  const context = {
    ...inNamespace(given, agreed ? first?.namespace : undefined),
    template: readings.some(({ template }) => template),
    partial: !agreed || readings.some(({ partial }) => partial),
  };
  const analysis = analyse(withoutSkipped(sources.text(file) ?? '', readings), context, cache);
  const embedded = first?.embedded ?? [];
  const silences = embedded.length > 0 ? silencer([...analysis.documents, ...embedded]) : analysis.silences;
  const inFragments = first?.fragments?.flatMap((fragment) => findingsIn(fragment, context)) ?? [];
  return {
    ...analysis,
    silences,
    findings: [...analysis.findings, ...inFragments.filter(({ rule, span }) => !silences(rule, span))],
    images: analysis.images.filter(({ use }) => !readings.every(({ replaces }) => replaces?.(use.text))),
  };
}

/** Blanks what every reading skips, except comments. No offset moves, and a template is never edited from its sketch. */
function withoutSkipped(text: string, readings: readonly Reading[]): string {
  const skippedByAll = ({ start, end }: Span): boolean =>
    readings.every(({ skipped }) => skipped?.some((other) => other.start <= start && end <= other.end));
  const blank = (lines: string): string => lines.replace(/^(?![ \t]*#).+/gm, (line) => ' '.repeat(line.length));
  return readings
    .flatMap(({ skipped = [] }) => skipped.filter(skippedByAll))
    .reduce((rest, { start, end }) => rest.slice(0, start) + blank(rest.slice(start, end)) + rest.slice(end), text);
}

function inNamespace(context: Context, namespace: string | undefined): Context {
  if (namespace === undefined) return context;
  return { ...context, defaultNamespace: namespace, namespaces: () => context.namespaces?.(namespace) ?? [] };
}

/** Their fixes are for the dressed-up text, so they are left behind. */
function findingsIn(fragment: Fragment, context: Context): Finding[] {
  return analyse(fragment.text, context).findings.flatMap((finding) =>
    finding.field ? { ...finding, span: fragment.spanOf(finding.field.path), fixes: [] } : [],
  );
}
