// The project as it would be after some edits. Nothing is written.
import { joinPatches, withoutRenames } from '../deploy/kustomize/merge-patch';
import { locate, type LocatedRendering } from '../deploy/locate';
import { NotRendered, unless } from '../deploy/not-rendered';
import { whyNoPatch } from '../deploy/patching';
import type { SourceChange } from '../deploy/source-map';
import type { Sources } from '../deploy/sources';
import { dependsOn, type JudgedRendering, type Placement } from '../deploy/target';
import type { FileEdit } from '../findings/fix';
import type { ImageUse } from '../kubernetes/image-use';
import type { Resource } from '../kubernetes/resource';
import type { ImageUser } from '../rules/image-user';
import { getOrCompute, groupBy, isDefined, uniqueBy } from '../util/collections';
import { mask } from '../util/mask';
import { editDocument } from '../yaml/edit';
import type { Change } from '../yaml/edit/change';
import { applySplices, joinTouching, type Splice, spliceBetween } from '../yaml/span';

/** What the fix engine needs of a project. */
export interface FixContext {
  /** The files as they are now. */
  readonly sources: Sources;
  /** Every target that an edit to the file would reach, in all of its clusters. */
  placementsIncluding(file: string): readonly Placement[];
  /** The file as it is written, in all of its clusters. */
  plainPlacements(file: string): readonly Placement[];
  /** The rendering of the files as they are now. Nothing if it does not render. */
  current(placement: Placement): Promise<LocatedRendering | undefined>;
  /** Rejects with `NotRendered`. With `afresh`, the tool runs even if its output for these sources is known. */
  render(placement: Placement, sources: Sources, options?: { readonly afresh: boolean }): Promise<JudgedRendering>;
  /** Nothing if its registry may not be asked, and no earlier look-up has left the answer in the cache. */
  userOf(use: ImageUse): Promise<ImageUser | undefined>;
  /** Registries are asked, so a pod that lacks nothing but the UID of a named user is fixed too. */
  readonly looksUpUsers?: boolean;
}

/** Why an edit is not made. The reason is a clause, such as "the chart would no longer render". */
export class Declined {
  constructor(readonly reason: string) {}
}

export class Draft {
  private readonly renderings = new Map<string, Promise<JudgedRendering | undefined>>();
  private readonly locatedRenderings = new Map<string, Promise<LocatedRendering | undefined>>();

  constructor(
    readonly context: FixContext,
    readonly sources = context.sources,
    private readonly parent?: Draft,
    /** The edits that lead from the parent to this. */
    private readonly step: readonly FileEdit[] = [],
  ) {}

  /** Nothing if the target does not render. */
  rendering(placement: Placement): Promise<JudgedRendering | undefined> {
    if (!this.parent) return this.located(placement);
    if (!this.touches(placement)) return this.parent.rendering(placement);
    const render = (): Promise<JudgedRendering> => this.context.render(placement, this.sources);
    return getOrCompute(this.renderings, placement.id, () => unless(NotRendered, render));
  }

  /** The same with its source map, which for a chart takes further renderings. */
  located(placement: Placement): Promise<LocatedRendering | undefined> {
    if (this.parent && !this.touches(placement)) return this.parent.located(placement);
    return getOrCompute(this.locatedRenderings, placement.id, async () => {
      if (!this.parent) return this.context.current(placement);
      const rendering = await this.rendering(placement);
      return rendering && unless(NotRendered, () => locate(rendering));
    });
  }

  /** What the sources need for these changes to a rendered resource. */
  toSource(rendering: LocatedRendering, resource: Resource, asked: readonly Change[]): SourceChange[] | Declined {
    const needsPatch = (change: Change): boolean =>
      rendering.sourceMap.toSource(resource, change)?.some(({ isPatch }) => isPatch) === true;
    const changes = withoutRenames(asked, needsPatch);
    const each = changes.map((change) => rendering.sourceMap.toSource(resource, change));
    if (!each.every(isDefined)) {
      const { target, sourceMap } = rendering;
      const { isStandIn } = sourceMap.definedAt({ resource, value: resource.value });
      const left = changes.filter((_, index) => !each[index]);
      const more = isStandIn ? whyNoPatch(target, resource, left) : undefined;
      return new Declined(`no line or value of the ${target.noun} can take the setting${more ? `, and ${more}` : ''}`);
    }
    const all = each.flat();
    // A patch repeats names of the rendering, and a chart may have made those from a Secret.
    const patches = JSON.stringify(all.filter(({ isPatch }) => isPatch).map(({ change }) => change));
    if (mask(patches, rendering.secrets) !== patches)
      return new Declined('no value takes the setting, and a patch would spell out a name that comes from a Secret');
    const stale = all.find(({ file }) => rendering.sources.text(file) !== this.sources.text(file));
    return stale ? new Declined(`${this.nameOf(stale.file)} has changed since it was read`) : all;
  }

  /** Makes all of the changes or none. One that several renderings ask for is made once. */
  apply(sourceChanges: readonly SourceChange[]): Draft | Declined {
    const edits: FileEdit[] = [];
    const texts = new Map<string, string>();
    for (const [file, inFile] of groupBy(sourceChanges, (sourceChange) => sourceChange.file)) {
      const splices = splicesFor(inFile);
      if (!splices) return new Declined(whyNotEditable(inFile, this.nameOf(file)));
      const text = this.sources.text(file) ?? '';
      const edited = applySplices(text, splices);
      if (edited === text) continue;
      edits.push({ file, text, splices });
      texts.set(file, edited);
    }
    if (edits.length === 0) return new Declined('the files already say so, and something else overrides them');
    return new Draft(this.context, this.sources.with(texts), this, edits);
  }

  /** One for each file. */
  editsSince(earlier: Draft): FileEdit[] {
    if (this === earlier || !this.parent) return [];
    const edits = new Map(this.parent.editsSince(earlier).map((edit) => [edit.file, edit]));
    for (const edit of this.step) {
      const first = edits.get(edit.file);
      const splices = first ? [spliceBetween(first.text, this.sources.text(edit.file) ?? '')] : edit.splices;
      edits.set(edit.file, { ...(first ?? edit), splices });
    }
    return [...edits.values()];
  }

  /** As messages name a file. */
  nameOf(file: string): string {
    return this.sources.guard.name(file);
  }

  private touches({ target }: Placement): boolean {
    return this.step.some(({ file }) => dependsOn(target, file));
  }
}

function splicesFor(inFile: readonly SourceChange[]): Splice[] | undefined {
  const byDocument = groupBy(inFile, ({ document }) => `${document.start}-${document.end}`);
  const each = Array.from(byDocument.values(), (inDocument) => {
    const changes = [
      ...inDocument.filter(({ isPatch }) => !isPatch).map(({ change }) => change),
      ...joinPatches(inDocument.filter(({ isPatch }) => isPatch).map(({ change }) => change)),
    ];
    return editDocument(
      inDocument[0].document,
      uniqueBy(changes, (change) => JSON.stringify(change)),
    );
  });
  return each.every(isDefined) ? joinTouching(each.flat()) : undefined;
}

function whyNotEditable(inFile: readonly SourceChange[], name: string): string {
  if (inFile.some(({ document }) => document.templated)) return `${name} is a template that was not rendered`;
  if (inFile.some(({ document }) => document.problem)) return `${name} has a syntax error`;
  return `${name} cannot take the edit without changing something else or losing a comment`;
}
