// Puts together one file's report from its own text and from the renderings that it went into.
import type { Analysis } from '../engine/analyse';
import type { ImageReport, Report } from '../engine/report';
import { compareModes, findingAt, identify, inFileOrder, type Finding, type Via } from '../findings/finding';
import { notRendered } from '../rules/not-rendered';
import { getOrCompute, groupBy, isDefined } from '../util/collections';
import { readDocument } from '../yaml/document';
import { firstKeyOf } from '../yaml/paths';
import { overlaps, type Span } from '../yaml/span';
import type { Located, LocatedRendering } from './locate';
import type { NotRendered } from './not-rendered';
import { PositionMap } from './position-map';
import type { Sources } from './sources';
import type { Target } from './target';

export interface FailedRendering {
  readonly target: Target;
  readonly sources: Sources;
  readonly error: NotRendered;
}

export type RenderResult = LocatedRendering | FailedRendering;

export function isFailed(result: RenderResult): result is FailedRendering {
  return 'error' in result;
}

export function whyNotRendered({ target, error }: FailedRendering): string {
  return `This ${target.noun} was only partly checked. It was not rendered, because ${error.message.replace(/\.$/, '')}.`;
}

/** Something of one rendering, at its span in the present text. */
export interface Occurrence<T> {
  readonly rendering: LocatedRendering;
  readonly item: T;
  readonly span: Span;
}

type Occurrences<T> = readonly [Occurrence<T>, ...Occurrence<T>[]];

export class FileView {
  private readonly renderings: readonly LocatedRendering[];
  private readonly positionMaps = new Map<string, PositionMap>();

  constructor(
    private readonly file: string,
    private readonly text: string,
    private readonly results: readonly RenderResult[],
  ) {
    this.renderings = results.filter((result): result is LocatedRendering => !isFailed(result));
  }

  /** Where a finding of the file's report comes from. */
  occurrencesOfFinding(finding: Finding): Occurrence<Finding>[] {
    const here = this.occurrences(({ findings }) => findings).filter(({ span }) => span.start === finding.span.start);
    const same = here.filter(({ item }) => identify(item) === identify(finding));
    return same.sort((a, b) => compareModes(a.item.mode, b.item.mode));
  }

  occurrencesOfImage({ use, span }: ImageReport): Occurrence<ImageReport>[] {
    const all = this.occurrences(({ images }) => images);
    return all.filter((found) => found.span.start === span.start && found.item.use.text === use.text);
  }

  /** Each finding once, with every rendering that has it. The one in the strictest mode comes first. */
  private findings(): Occurrences<Finding>[] {
    const occurrences = this.occurrences(({ findings }) => findings);
    const strictestFirst = occurrences.sort((a, b) => compareModes(a.item.mode, b.item.mode));
    return [...groupBy(strictestFirst, ({ item, span }) => `${span.start} ${identify(item)}`).values()];
  }

  /** Policies tell namespaces apart, so an image is listed for each. */
  private images(): Occurrences<ImageReport>[] {
    const keyOf = ({ item: { use }, span }: Occurrence<ImageReport>): string =>
      [span.start, use.text, use.namespace, use.userTested].join();
    const occurrences = this.occurrences(({ images }) => images);
    return [...groupBy(occurrences, keyOf).values()];
  }

  /** `own` is the analysis of the text alone. Its findings are used on lines that were edited since the rendering. */
  report(own: Analysis, isCurrent: (result: RenderResult) => boolean): Report {
    const findings = this.findings().map(merge);
    const images = this.images().map((occurrences) => ({
      ...merge(occurrences),
      outdated: !occurrences.every(({ rendering }) => isCurrent(rendering)),
    }));
    const workloads = this.occurrences((rendering) => rendering.workloads).map(({ item, span, rendering }) => ({
      ...item,
      span,
      via: rendering.target.via,
    }));

    const allRendered = this.renderings.length > 0 && this.renderings.length === this.results.length;
    const wasRendered = ({ span }: { readonly span: Span }): boolean =>
      allRendered && this.renderings.every((rendering) => this.positionsFrom(rendering).isOld(span));
    const byRule = groupBy(findings, ({ rule }) => rule);
    const addsSomething = (finding: Finding): boolean => {
      const sameRule = byRule.get(finding.rule) ?? [];
      if (!finding.workload) return sameRule.length === 0;
      return !wasRendered(finding) && !sameRule.some(({ span }) => overlaps(span, finding.span));
    };
    const ownImages = own.images.filter(
      (image) => !wasRendered(image) && !images.some(({ span }) => overlaps(span, image.span)),
    );
    const rendered = [...this.notes(), ...findings].filter(({ rule, span }) => !own.silences(rule, span));
    const ownWorkloads = own.workloads.filter((workload) => !wasRendered(workload));
    return {
      workloads: inFileOrder([...workloads, ...ownWorkloads]),
      images: inFileOrder([
        ...images,
        ...ownImages.map((image) => ({ ...image, outdated: !this.results.every(isCurrent) })),
      ]),
      findings: inFileOrder([...rendered, ...own.findings.filter(addsSomething)]),
    };
  }

  /** Releases of one chart that fail alike get one note. */
  private notes(): Finding[] {
    const failures = this.results.filter(isFailed).filter(({ target }) => target.manifest === this.file);
    return [...groupBy(failures, whyNotRendered)].map(([message, alike]) => {
      const [failure] = alike;
      const { place } = failure.error;
      const isHere = place?.file === this.file;
      const span = isHere ? this.positionsFrom(failure).follow(place.span) : firstKeyOf(readDocument(this.text).root);
      const related = place && !isHere ? { ...place, message: 'This is what stopped it' } : undefined;
      const via = alike.map(({ target }) => target.via).filter(isDefined);
      return { ...findingAt(notRendered.id, 'note', span, message), related, via };
    });
  }

  private occurrences<T>(select: (rendering: LocatedRendering) => readonly Located<T>[]): Occurrence<T>[] {
    return this.renderings.flatMap((rendering) =>
      select(rendering)
        .filter(({ file }) => file === this.file)
        .map(({ item, span }) => ({ rendering, item, span: this.positionsFrom(rendering).follow(span) })),
    );
  }

  private positionsFrom({ sources }: RenderResult): PositionMap {
    const before = sources.text(this.file) ?? '';
    return getOrCompute(this.positionMaps, before, () => new PositionMap(before, this.text));
  }
}

function merge<T>(occurrences: Occurrences<T>): T & { span: Span; via: Via[] } {
  const [{ item, span }] = occurrences;
  const via = new Set(occurrences.map(({ rendering }) => rendering.target.via).filter(isDefined));
  return { ...item, span, via: [...via] };
}
