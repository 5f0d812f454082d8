// Puts together one file's report from its own text and from the renderings that it went into.
import type { Analysis } from '../engine/analyse';
import { isInScope } from '../engine/environment';
import {
  type DeclaredReport,
  type ImageReport,
  inClusters,
  mergeReports,
  type Report,
  together,
  type WorkloadReport,
} from '../engine/report';
import { compareModes, type Finding, findingAt, identify } from '../findings/finding';
import { describeWorkloadName } from '../findings/fix';
import type { Resource } from '../kubernetes/resource';
import { misplacedFile } from '../rules/misplaced-file';
import { notRendered } from '../rules/not-rendered';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../util/collections';
import { listOf } from '../util/words';
import { readDocument } from '../yaml/document';
import { firstKeyOf } from '../yaml/paths';
import type { Span } from '../yaml/span';
import type { RenderedCoverage } from './as-it-stands';
import { type Located, type LocatedRendering, objectIdOf } from './locate';
import type { NotRendered } from './not-rendered';
import {
  causeOf,
  declarationsBelow,
  isFailed,
  reasonsOf,
  type RenderResult,
  wholeDeclarationsIn,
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

  occurrencesOfImage({ use, span }: Pick<ImageReport, 'use' | 'span'>): Occurrence<ImageReport>[] {
    const all = this.occurrences(({ images }) => images);
    return all.filter((found) => found.span.start === span.start && found.item.use.text === use.text);
  }

  /** What the renderings say of the file, with the notes on those that failed. `own` is an analysis of its text. */
  report(own: Analysis, isCurrent: (result: RenderResult) => boolean): Report {
    const merged = mergeReports(this.renderings.map((rendering) => this.reportOf(rendering, !isCurrent(rendering))));
    const notes = mergeNotes([...this.notes(own), ...this.unusedNotes(own)]).filter(
      ({ namespace }) => namespace === undefined || isInScope(namespace, own.inputs.environment),
    );
    const findings = [...notes, ...this.misplaced(), ...merged.findings];
    return { ...merged, findings, notRendered: notes, declared: this.declared(own) };
  }

  get coverage(): RenderedCoverage {
    // A release that the file only declares renders nothing of the file's own text.
    const ofOwnText = this.results.filter(({ target }) => target.includes(this.file));
    const texts = [...new Set(ofOwnText.map(({ sources }) => sources.text(this.file) ?? ''))];
    return {
      isOwned: this.owners.length > 0,
      renderedTexts: texts.length > 0 && !ofOwnText.some(isFailed) ? texts : undefined,
    };
  }

  private reportOf(rendering: LocatedRendering, outdated: boolean): Report {
    const { via } = rendering.target;
    const here = <T>(located: readonly Located<T>[]): (T & { span: Span })[] =>
      this.occurrencesIn(rendering, located).map(({ item, span }) => ({ ...item, span }));
    const workloads = groupBy(here(rendering.workloads), ({ workload }) => objectIdOf(rendering, workload));
    const report = {
      workloads: Array.from(workloads.values(), (same) => ({ ...same.reduce(asOneWorkload), via })),
      images: here(rendering.images).map((image) => ({ ...image, via: [via].filter(isDefined), outdated })),
      findings: here(rendering.findings).map((finding) => ({ ...finding, via: [via].filter(isDefined) })),
    };
    return inClusters(report, rendering.clusters);
  }

  /** One for each reason why a target that the file stands for was not rendered. */
  private notes({ silences }: Analysis): Finding[] {
    const noteOn = (result: RenderResult, reason: NotRendered): Finding => {
      const { target } = result;
      const { place } = reason;
      const isHere = place?.file === this.file;
      const spans = [target.declaration?.definedAt, isHere ? place : undefined]
        .filter(isDefined)
        .map((one) => this.positionsFrom(result).follow(one.span));
      // A comment on the name of a declaration ignores its note, whichever line is at fault.
      const span =
        spans.find((one) => silences(notRendered.id, one)) ?? spans.at(-1) ?? firstKeyOf(readDocument(this.text).root);
      return {
        ...findingAt(notRendered.id, 'note', span, whyNotRendered(result, reason)),
        related: place && !isHere ? { ...place, message: 'This is what stopped it' } : undefined,
        // A declaration is named in the message. What matters besides is where it was rendered from.
        via: [(target.declaration?.parent ?? target).via].filter(isDefined),
        clusters: result.clusters.filter(isDefined),
        about: target.via?.name,
        cause: causeOf(reason),
        needsFetch: reason.needsFetch,
        namespace: declarationsBelow(result).length > 0 ? undefined : target.namespace,
        placement: result.id,
      };
    };
    return this.results
      .filter(({ target }) => target.manifest === this.file)
      .flatMap((result) => reasonsOf(result).map((reason) => noteOn(result, reason)));
  }

  private misplaced(): Finding[] {
    const scanning = this.owners.filter(({ misplacedFiles }) => misplacedFiles?.includes(this.file));
    if (scanning.length === 0) return [];
    const names = listOf([...new Set(scanning.map(({ via }) => via?.name).filter(isDefined))]);
    const message = `Flux fails on this file, which is no resource, and ${names} then deploys nothing. Move it out of the folder, or name it in .sourceignore.`;
    return [findingAt(misplacedFile.id, 'enforce', firstKeyOf(readDocument(this.text).root), message)];
  }

  /** For the declarations of a component that nothing uses. */
  private unusedNotes(own: Analysis): Finding[] {
    const [owner] = this.owners;
    if (!owner || this.owners.some(({ deployable }) => deployable)) return [];
    return declarationsOf(own).map(({ resource, span }) => {
      const about = describeWorkloadName(resource);
      const message = `${about} was not checked, because nothing deploys its ${owner.noun}. Use it in an overlay, or exclude it in .podmit.yaml.`;
      return { ...findingAt(notRendered.id, 'note', span, message), about };
    });
  }

  private declared(own: Analysis): DeclaredReport[] {
    const targets = uniqueBy(this.results, ({ target }) => target.id).flatMap((result) => {
      const { declaration, manifest } = result.target;
      if (!declaration || manifest !== this.file) return [];
      return { kind: declaration.kind, name: declaration.name, rendered: reasonsOf(result).length === 0 };
    });
    const isStopped = this.results.some((result) => isFailed(result) && result.target.includes(this.file));
    const stopped = (isStopped ? declarationsOf(own) : [])
      .map(({ resource: { kind, name } }) => ({ kind, name, rendered: false }))
      .filter((one) => !targets.some(({ kind, name }) => kind === one.kind && name === one.name));
    return [...targets, ...stopped];
  }

  private occurrences<T>(select: (rendering: LocatedRendering) => readonly Located<T>[]): Occurrence<T>[] {
    return this.renderings.flatMap((rendering) => this.occurrencesIn(rendering, select(rendering)));
  }

  private occurrencesIn<T>(rendering: LocatedRendering, located: readonly Located<T>[]): Occurrence<T>[] {
    return located
      .filter(({ file }) => file === this.file)
      .map(({ item, span }) => ({ rendering, item, span: this.positionsFrom(rendering).follow(span) }));
  }

  private positionsFrom({ sources }: RenderResult): PositionMap {
    const before = sources.text(this.file) ?? '';
    return getOrCompute(this.positionMaps, before, () => new PositionMap(before, this.text));
  }
}

/** Each with the span of its name. */
function declarationsOf({ documents }: Analysis): { readonly resource: Resource; readonly span: Span }[] {
  return wholeDeclarationsIn(documents.map(({ document }) => document)).map((resource) => ({
    resource,
    span: resource.value.get('metadata', 'name').focus,
  }));
}

/** Targets that fail alike, such as the releases of one chart, get one note. */
function mergeNotes(notes: readonly Finding[]): Finding[] {
  return Array.from(groupBy(notes, ({ span, message }) => `${span.start} ${message}`).values(), (same) => ({
    ...together(same),
    namespace: same.every(({ namespace }) => namespace === same[0].namespace) ? same[0].namespace : undefined,
  }));
}

/** A workload is listed once, with all that speaks against it as it is installed or as it is upgraded. */
function asOneWorkload(install: WorkloadReport, upgrade: WorkloadReport): WorkloadReport {
  const policies = [...install.policies, ...upgrade.policies];
  return {
    ...install,
    checks: [...new Set([...install.checks, ...upgrade.checks])].sort(),
    policies: uniqueBy(policies, (result) => JSON.stringify(result)),
    otherRefusals: [...install.otherRefusals, ...upgrade.otherRefusals],
    findingsAt: (level) => [...install.findingsAt(level), ...upgrade.findingsAt(level)],
    complete: install.complete && upgrade.complete,
  };
}
