// Puts together one file's report from its own text and from the renderings that it went into.
import type { Analysis } from '../engine/analyse';
import { isInScope } from '../engine/environment';
import type { DeclaredReport, ImageReport, Report } from '../engine/report';
import { compareModes, type Finding, findingAt, identify, inFileOrder, type Via } from '../findings/finding';
import { describeWorkloadName } from '../findings/fix';
import { misplacedFile } from '../rules/misplaced-file';
import { notRendered } from '../rules/not-rendered';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../util/collections';
import { listOf } from '../util/words';
import { readDocument } from '../yaml/document';
import { firstKeyOf } from '../yaml/paths';
import { overlaps, type Span } from '../yaml/span';
import type { Located, LocatedRendering } from './locate';
import {
  causeOf,
  isFailed,
  reasonsOf,
  type RenderResult,
  wholeDeclarationsIn,
  whyNotDeclared,
  whyNotRendered,
} from './notes';
import { PositionMap } from './position-map';
import type { Target } from './target';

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
    /** The targets that include the file, be they rendered or not. */
    private readonly owners: readonly Target[] = [],
  ) {
    this.renderings = results.filter((result): result is LocatedRendering => !isFailed(result));
  }

  /** Where a finding of the file's report comes from. */
  occurrencesOfFinding(finding: Finding): Occurrence<Finding>[] {
    const here = this.occurrences(({ findings }) => findings).filter(({ span }) => span.start === finding.span.start);
    const same = here.filter(({ item }) => identify(item) === identify(finding) && item.about === finding.about);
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
    return [...groupBy(strictestFirst, ({ item, span }) => `${span.start} ${identify(item)} ${item.about}`).values()];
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

    // A release that the file only declares renders nothing of the file's own text.
    const ofOwnText = this.results.filter(({ target }) => target.includes(this.file));
    const allRendered = ofOwnText.length > 0 && !ofOwnText.some(isFailed);
    const wasRendered = ({ span }: { readonly span: Span }): boolean =>
      allRendered && ofOwnText.every((rendering) => this.positionsFrom(rendering).isOld(span));

    const byRule = groupBy(findings, ({ rule }) => rule);
    const addsSomething = (finding: Finding): boolean => {
      const sameRule = byRule.get(finding.rule) ?? [];
      if (this.owners.length === 0) return true;
      if (!finding.workload) return sameRule.length === 0;
      return !wasRendered(finding) && !sameRule.some(({ span }) => overlaps(span, finding.span));
    };
    const ownImages = own.images.filter(
      (image) => !wasRendered(image) && !images.some(({ span }) => overlaps(span, image.span)),
    );
    const notes = uniqueBy(
      [...this.notes(), ...this.undeclaredNotes(own)],
      ({ span, message }) => `${span.start} ${message}`,
    ).filter(({ namespace }) => namespace === undefined || isInScope(namespace, own.inputs.environment));
    const rendered = [...notes, ...this.misplaced(), ...findings].filter(({ rule, span }) => !own.silences(rule, span));
    const ownWorkloads = own.workloads.filter((workload) => !wasRendered(workload));
    return {
      workloads: inFileOrder([...workloads, ...ownWorkloads]),
      images: inFileOrder([
        ...images,
        ...ownImages.map((image) => ({ ...image, outdated: !ofOwnText.every(isCurrent) })),
      ]),
      findings: inFileOrder([...rendered, ...own.findings.filter(addsSomething)]),
      notRendered: notes,
      declared: this.declared(),
    };
  }

  /** Targets that fail alike, such as the releases of one chart, get one note. */
  private notes(): Finding[] {
    const reasons = this.results
      .filter(({ target }) => target.manifest === this.file)
      .flatMap((result) =>
        reasonsOf(result).map((reason) => ({ result, reason, message: whyNotRendered(result, reason) })),
      );
    const alike = groupBy(reasons, ({ result, message }) => `${result.target.declaration?.home.span.start} ${message}`);
    return Array.from(alike.values(), (same) => {
      const [{ result, reason, message }] = same;
      const { place } = reason;
      const isHere = place?.file === this.file;
      const here = isHere ? place : result.target.declaration?.home;
      const span = here ? this.positionsFrom(result).follow(here.span) : firstKeyOf(readDocument(this.text).root);
      const related = place && !isHere ? { ...place, message: 'This is what stopped it' } : undefined;
      // A declaration is named in the message. What matters besides is where it was rendered from.
      const via = same.map(({ result: { target } }) => (target.declaration?.parent ?? target).via).filter(isDefined);
      const [namespace, ...otherNamespaces] = new Set(same.map(({ result: { target } }) => target.namespace));
      const note = findingAt(notRendered.id, 'note', span, message);
      return {
        ...note,
        related,
        via,
        about: result.target.via?.name,
        cause: causeOf(reason),
        namespace: otherNamespaces.length > 0 ? undefined : namespace,
      };
    });
  }

  private misplaced(): Finding[] {
    const scanning = this.owners.filter(({ misplacedFiles }) => misplacedFiles?.includes(this.file));
    if (scanning.length === 0) return [];
    const names = listOf([...new Set(scanning.map(({ via }) => via?.name).filter(isDefined))]);
    const message = `Flux fails on this file, which is no resource, and ${names} then deploys nothing. Move it out of the folder, or name it in .sourceignore.`;
    return [findingAt(misplacedFile.id, 'enforce', firstKeyOf(readDocument(this.text).root), message)];
  }

  /** For the declarations of a file whose overlay did not render, or is a component that nothing uses. */
  private undeclaredNotes(own: Analysis): Finding[] {
    const failure = this.results.filter(isFailed).find(({ target }) => target.includes(this.file));
    const owner = failure?.target ?? (this.owners.some(({ deployable }) => deployable) ? undefined : this.owners[0]);
    if (!owner) return [];
    return wholeDeclarationsIn(own)
      .filter(({ resource }) => owner.manifest !== this.file || resource.name !== owner.declaration?.name)
      .map(({ resource, span }) => ({
        ...findingAt(notRendered.id, 'note', span, whyNotDeclared(resource, owner, failure)),
        about: describeWorkloadName(resource),
        cause: failure && causeOf(failure.error),
      }));
  }

  private declared(): DeclaredReport[] {
    return this.results.flatMap((result) => {
      const { declaration, manifest } = result.target;
      if (!declaration || manifest !== this.file) return [];
      return { kind: declaration.kind, name: declaration.name, rendered: reasonsOf(result).length === 0 };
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
