// Puts together one file's report from its own text and the renderings that it went into.
import type { Analysis } from '../../engine/analyse';
import { inFileOrder, plainFinding } from '../../engine/finding';
import type { Finding, ImageReport, Report } from '../../engine/report';
import { notRendered } from '../../rules/not-rendered';
import { unreadable } from '../../rules/unreadable';
import { groupBy } from '../../util/collections';
import { readDocument } from '../../yaml/document';
import type { Span } from '../../yaml/span';
import { driftBetween, type Drift } from './drift';
import { subjectOf, type Placed, type Traced } from './judge';
import { firstKeyOf } from './paths';
import { isFailure, type Failure, type Outcome } from './renderer';

/** Something of a rendering, at its span in the present text. */
export interface Sighting<T> {
  readonly traced: Traced;
  readonly item: T;
  readonly span: Span;
}

const MODES_BY_WEIGHT = ['enforce', 'assumed', 'audit'];

export class FileView {
  private readonly renderings: readonly Traced[];
  private readonly drifts = new Map<string, Drift>();

  constructor(
    private readonly file: string,
    private readonly text: string,
    private readonly outcomes: readonly Outcome[],
  ) {
    this.renderings = outcomes.flatMap((outcome) => (isFailure(outcome) ? [] : outcome));
  }

  /** Each finding once, with every rendering that has it. The one that weighs most comes first. */
  findings(): [Sighting<Finding>, ...Sighting<Finding>[]][] {
    const weight = ({ item }: Sighting<Finding>): number => MODES_BY_WEIGHT.indexOf(item.mode);
    const sightings = this.sightings(({ findings }) => findings).sort((a, b) => weight(a) - weight(b));
    return [...groupBy(sightings, ({ item, span }) => `${span.start} ${subjectOf(item)}`).values()];
  }

  /** Policies tell namespaces apart, so an image is listed for each. */
  images(): [Sighting<ImageReport>, ...Sighting<ImageReport>[]][] {
    const keyOf = ({ item: { use }, span }: Sighting<ImageReport>): string =>
      [span.start, use.text, use.namespace, use.userTested].join();
    return [
      ...groupBy(
        this.sightings(({ images }) => images),
        keyOf,
      ).values(),
    ];
  }

  /** `sketch` is what the text shows by itself. It counts wherever a rendering has not had its say. */
  report(sketch: Analysis): Report {
    const { silences } = sketch;
    const findings = this.findings().map(merge);
    const images = this.images().map(merge);
    const everyRendered = this.renderings.length > 0 && this.renderings.length === this.outcomes.length;
    const isJudged = (span: Span): boolean =>
      everyRendered && this.renderings.every((traced) => this.driftFrom(traced).isOld(span));
    const isNews = ({ rule, span, workload }: Finding): boolean => {
      if (findings.some((found) => found.rule === rule && (!workload || found.span.start === span.start))) return false;
      return rule === unreadable.id || !workload || !isJudged(span);
    };
    const workloads = this.sightings((traced) => traced.workloads).map(({ item, span, traced }) => ({
      ...item,
      span,
      via: traced.build.folder,
    }));
    return {
      silences,
      workloads: byPosition([...workloads, ...sketch.workloads.filter(({ span }) => !isJudged(span))]),
      images: byPosition([
        ...images,
        ...sketch.images.filter(
          ({ span }) => !isJudged(span) && !images.some((image) => image.span.start === span.start),
        ),
      ]),
      findings: inFileOrder([
        ...[...this.notes(), ...findings].filter(({ rule, span }) => !silences(rule, span)),
        ...sketch.findings.filter(isNews),
      ]),
    };
  }

  /** Releases of one chart that fail alike get one note. */
  private notes(): Finding[] {
    const failures = this.outcomes.filter(isFailure).filter(({ build }) => build.manifest === this.file);
    return [...groupBy(failures, whyNotRendered)].map(([message, [failure]]) => {
      const { place } = failure.error;
      const here = place?.file === this.file ? this.driftFrom(failure).follow(place.span) : undefined;
      const note = plainFinding(notRendered.id, 'note', here ?? firstKeyOf(readDocument(this.text).root), message);
      const related = place && place.file !== this.file ? { ...place, message: 'This is what stopped it' } : undefined;
      return { ...note, related, via: [failure.build.folder] };
    });
  }

  private sightings<T>(select: (traced: Traced) => readonly Placed<T>[]): Sighting<T>[] {
    return this.renderings.flatMap((traced) =>
      select(traced).flatMap(({ item, file, span: old }) => {
        const span = file === this.file ? this.driftFrom(traced).follow(old) : undefined;
        return span ? { traced, item, span } : [];
      }),
    );
  }

  private driftFrom({ sources }: Outcome): Drift {
    const before = sources.text(this.file) ?? '';
    const drift = this.drifts.get(before) ?? driftBetween(before, this.text);
    this.drifts.set(before, drift);
    return drift;
  }
}

export function whyNotRendered({ build, error }: Failure): string {
  return `This ${build.noun} was only partly checked. It was not rendered, because ${error.message.replace(/\.$/, '')}.`;
}

function merge<T>([first, ...others]: readonly [Sighting<T>, ...Sighting<T>[]]): T & { span: Span; via: string[] } {
  const via = new Set([first, ...others].map(({ traced }) => traced.build.folder));
  return { ...first.item, span: first.span, via: [...via].sort() };
}

function byPosition<T extends { readonly span: Span }>(items: T[]): T[] {
  return items.sort((a, b) => a.span.start - b.span.start);
}
