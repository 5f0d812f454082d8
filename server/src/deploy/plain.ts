// A file as it is written. That is all there is to a plain manifest, and it is what can be said of a file of a chart or
// an overlay without a rendering.
import { analyse, type Analysis } from '../engine/analyse';
import type { Environment, TextOptions } from '../engine/environment';
import type { Finding, Location } from '../findings/finding';
import { silencer } from '../findings/ignore-comments';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import { isChartTemplate } from '../project/files/roots';
import type { Document } from '../yaml/document';
import type { Change } from '../yaml/edit/change';
import { focusOf } from '../yaml/paths';
import type { Span } from '../yaml/span';
import { normalizeBreaks, split } from '../yaml/split';
import type { Sources } from './sources';
import type {
  Build,
  BuildContext,
  Field,
  Fragment,
  Rendering,
  SourceChange,
  SourceMap,
  Target,
  UnrenderedReading,
} from './target';

/** Its source map is the identity. */
export class PlainFile implements Target {
  readonly noun = 'file';
  readonly id: string;
  readonly deployable = true;
  private latest?: Analysis;

  /** `owners` are the charts and overlays that the file belongs to. `known` is an analysis of it, of any version. */
  constructor(
    readonly manifest: string,
    private readonly owners: readonly Target[],
    known?: Analysis,
  ) {
    this.id = `file ${manifest}`;
    this.latest = known;
  }

  includes(file: string): boolean {
    return file === this.manifest;
  }

  files(): readonly string[] {
    return [this.manifest];
  }

  unrendered(): UnrenderedReading {
    return {};
  }

  build({ sources }: BuildContext): Promise<Build> {
    return Promise.resolve(asWritten(this.manifest, sources));
  }

  /** `namespaces` are those that other targets render. */
  render(sources: Sources, environment: Environment, namespaces?: TextOptions['namespaces']): Rendering {
    const file = this.manifest;
    const readings = this.owners.map((owner) => owner.unrendered(file, sources));
    const text = sources.text(file) ?? '';
    const analysis = analyseUnrendered(
      text,
      readings,
      { environment, namespaces, template: isChartTemplate(sources.reads.files, file) },
      this.latest,
    );
    this.latest ??= analysis;
    // A resource may be older than the text, so its document is looked up where it is now.
    const documents = new Map(
      analysis.documents.flatMap((one) => one.resources.map((resource) => [resource, one.document])),
    );
    return { ...asWritten(file, sources, documents), target: this, sources, analysis };
  }
}

/** The text of a file as a build. */
export function asWritten(file: string, sources: Sources, documents?: ReadonlyMap<Resource, Document>): Build {
  const text = sources.text(file) ?? '';
  const map = new IdentityMap(file, documents);
  let ordinals: ReadonlyMap<number, number> | undefined;
  const resourceId = (resource: Resource): string => {
    ordinals ??= new Map(split(normalizeBreaks(text)).map(({ start }, ordinal) => [start, ordinal]));
    return [ordinals.get(map.documentOf(resource).start), ...resource.value.path].join(' ');
  };
  return { text, resourceId, trace: () => Promise.resolve(map) };
}

class IdentityMap implements SourceMap {
  constructor(
    private readonly file: string,
    private readonly documents?: ReadonlyMap<Resource, Document>,
  ) {}

  filesBehind(): string[] {
    return [this.file];
  }

  locate({ value, span }: Field): Location {
    return { file: this.file, span: span ?? focusOf(value) };
  }

  home(field: Field): Location {
    return this.locate(field);
  }

  toSource(resource: Resource, change: Change): SourceChange[] {
    return [{ file: this.file, document: this.documentOf(resource), change }];
  }

  pins({ resource, value, text }: ImageUse, digest: string): SourceChange[][] {
    return [this.toSource(resource, { op: 'set', path: value.path, value: `${text}@${digest}` })];
  }

  documentOf(resource: Resource): Document {
    return this.documents?.get(resource) ?? resource.document;
  }
}

/**
 * `readings` say how each chart or overlay that the file belongs to treats it. If one of them may patch it, only
 * explicit bad values are found.
 */
export function analyseUnrendered(
  text: string,
  readings: readonly UnrenderedReading[],
  {
    environment,
    namespaces,
    template,
  }: { readonly environment: Environment } & Pick<TextOptions, 'namespaces' | 'template'>,
  previous?: Analysis,
): Analysis {
  const [first] = readings;
  if (!first) return analyse(text, environment, { template, namespaces }, previous);
  const { defaultNamespace, forcedNamespace, embedded = [], fragments = [] } = first;
  const agreed = readings.every(
    (one) => one.defaultNamespace === defaultNamespace && one.forcedNamespace === forcedNamespace,
  );
  const options = {
    ...(agreed && { defaultNamespace, forcedNamespace }),
    namespaces,
    template: readings.some(({ template }) => template),
    partial: !agreed || readings.some(({ partial }) => partial),
  };
  const analysis = analyse(withoutSkipped(text, readings), environment, options, previous);

  const documents = analysis.documents.map(({ document }) => document);
  const silences = embedded.length > 0 ? silencer([...documents, ...embedded]) : analysis.silences;
  const inFragments = fragments.flatMap((fragment) => findingsIn(fragment, environment, options));
  return {
    ...analysis,
    silences,
    findings: [...analysis.findings, ...inFragments.filter(({ rule, span }) => !silences(rule, span))],
    images: analysis.images.filter(({ use }) => !readings.every(({ replaces }) => replaces?.(use.text))),
  };
}

/** Blanks what every reading skips, except comments. No offset moves, and a template is never edited as a plain file. */
function withoutSkipped(text: string, readings: readonly UnrenderedReading[]): string {
  const skippedByAll = ({ start, end }: Span): boolean =>
    readings.every(({ skipped }) => skipped?.some((other) => other.start <= start && end <= other.end));
  const blank = (lines: string): string => lines.replace(/^(?![ \t]*#).+/gm, (line) => ' '.repeat(line.length));
  return readings
    .flatMap(({ skipped = [] }) => skipped.filter(skippedByAll))
    .reduce((rest, { start, end }) => rest.slice(0, start) + blank(rest.slice(start, end)) + rest.slice(end), text);
}

/** Findings in patches. Their proposals are dropped, because they refer to the rewritten text and not to the file. */
function findingsIn(fragment: Fragment, environment: Environment, options: TextOptions): Finding[] {
  const { findings } = analyse(fragment.text, environment, options);
  return findings.map((finding) => ({
    ...finding,
    span: fragment.spanOf(finding.field?.path ?? []),
    resource: undefined,
    proposals: [],
  }));
}
