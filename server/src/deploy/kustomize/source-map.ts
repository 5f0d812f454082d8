// From a field of a rendered overlay back to the base or patch that is responsible for it.
import type { Location } from '../../findings/finding';
import type { ImageUse } from '../../kubernetes/image-use';
import { APPLIED_LISTS } from '../../kubernetes/pod';
import { type Resource, resourcesOf } from '../../kubernetes/resource';
import { getOrCompute, isDefined } from '../../util/collections';
import type { Change } from '../../yaml/edit';
import { chainTo, firstKeyOf, focusOfLack } from '../../yaml/paths';
import type { Span } from '../../yaml/span';
import type { Value } from '../../yaml/value';
import type { Field, SourceChange, SourceMap } from '../source-map';
import type { Sources } from '../sources';
import { listed } from './fields';
import * as images from './images';
import { type Layer, layersOfFile, layersOfPatch } from './layer';
import { isRemoval, type LayerMatch, matchesIn } from './layer-match';
import { mergesLists } from './merge-patch';
import type { Generated, ImageStep } from './model';
import type { OverlayTree } from './tree';

/** A resource's base, then the patches that went into it and the image entries that saw it, in order. */
type History = readonly (Layer | ImageStep)[];

export class OverlaySourceMap implements SourceMap {
  private readonly bases: readonly Layer[];
  private readonly histories = new Map<Resource, History>();

  constructor(
    private readonly tree: OverlayTree,
    private readonly sources: Sources,
    /** For a resource whose base cannot be told. */
    private readonly fallback: Location,
  ) {
    this.bases = [...new Set(tree.members.map(({ file }) => file))].flatMap((file) => layersOfFile(file, sources));
  }

  locate(field: Field): Location {
    const generated = this.writers(field).length === 0 ? this.generatedFrom(field) : undefined;
    if (generated) return generated;
    const entry = this.imageEntry(field);
    if (entry) return { file: entry.file, span: images.spanOf(entry) };
    const [erased] = this.erasedFromContainers(field);
    if (erased) return this.locate(erased);
    const writer = this.writers(field)[0];
    if (writer) return placeIn(writer.layer, focusIn(writer, writer.value.focus));
    const owner = this.owner(field);
    if (!owner) return this.fallback;
    if (isRemoval(owner)) return placeIn(owner.layer, owner.value.focus);
    return placeIn(owner.layer, this.containerName(field, owner)?.focus ?? focusIn(owner, focusOfLack(owner.value)));
  }

  definedAt(field: Field): Location {
    const [base] = this.matches(field);
    return base ? placeIn(base.layer, firstKeyOf(base.value)) : this.fallback;
  }

  originalOf(resource: Resource): Resource | undefined {
    const [base] = this.history(resource);
    if (!base || 'entry' in base) return undefined;
    return resourcesOf(base.document).find(({ value }) => value.span.start === base.value.span.start);
  }

  filesBehind(resource: Resource): string[] {
    const layers = this.history(resource).map(({ file }) => file);
    const generated = this.generatorsOf(resource).flatMap(({ files }) => files.map(({ file }) => file));
    const generatorFiles = new Set(
      this.tree.kustomizations.flatMap(({ generators }) =>
        generators.flatMap(({ files }) => files.map(({ file }) => file)),
      ),
    );
    const instructions = this.tree.kustomizations.flatMap(({ instructions: own, data }) => [
      ...own,
      ...data.filter((file) => !generatorFiles.has(file)),
    ]);
    return [...layers, ...generated, ...instructions];
  }

  toSource(resource: Resource, change: Change): SourceChange[] | undefined {
    const field = { resource, value: resource.document.root.get(...change.path) };
    const erased = change.op === 'set' ? this.erasedFromContainers(field) : [];
    if (erased.length > 0) {
      const each = erased.map(({ value }) => this.toSource(resource, { ...change, path: value.path }));
      return each.every(isDefined) ? each.flat() : undefined;
    }
    const writers = this.writers(field);
    // Removing a value from one patch would only uncover the same value below it.
    const matches = writers.length > 0 ? writers.slice(0, change.op === 'remove' ? undefined : 1) : [this.owner(field)];
    const sourceChanges: SourceChange[] = [];
    for (const match of matches) {
      if (!match || match.layer.enclosure) return undefined;
      const { file, document } = match.layer;
      sourceChanges.push({ file, document, change: translate(change, match, chainTo(field.value, resource.value)) });
    }
    return sourceChanges;
  }

  pins({ resource, value, text }: ImageUse, digest: string): SourceChange[][] {
    const entry = this.imageEntry({ resource, value });
    const sourceChanges = entry
      ? images.pinning(entry, text, digest).map((change) => ({ file: entry.file, document: entry.document, change }))
      : this.toSource(resource, { op: 'set', path: value.path, value: `${text}@${digest}` });
    return sourceChanges ? [sourceChanges] : [];
  }

  /**
   * For a setting that a pod lacks: the same setting on each container that lacks it too, if a patch took it away from
   * all of those. That patch is then at fault, and not the base.
   */
  private erasedFromContainers({ resource, value }: Field): Field[] {
    const spec = value.parent?.step === 'securityContext' ? value.parent.parent : undefined;
    if (!spec || value.kind !== 'absent') return [];
    const lacking = APPLIED_LISTS.flatMap((list) => spec.get(list).items)
      .map((container) => ({ resource, value: container.get(...value.path.slice(-2)) }))
      .filter((field) => field.value.isUnset);
    const wasErased = (field: Field): boolean => {
      const depth = chainTo(field.value, resource.value).length;
      return this.matches(field).some((match) => match.depth === depth && match.value.isSet && !isRemoval(match));
    };
    return lacking.every(wasErased) ? lacking : [];
  }

  /**
   * A setting that the pod lacks is underlined on the first container of this layer that lacks it too. Patches may
   * reorder them.
   */
  private containerName({ value }: Field, { value: spec, operation }: LayerMatch): Value | undefined {
    const rendered = value.parent?.parent;
    if (!rendered || rendered.step !== spec.step || operation) return undefined;
    const lacks = (list: string, name: Value): boolean =>
      rendered
        .get(list)
        .items.some((item) => item.get('name').string === name.string && item.get(...value.path.slice(-2)).isUnset);
    return APPLIED_LISTS.flatMap((list) =>
      spec
        .get(list)
        .items.map((item) => item.get('name'))
        .filter((name) => name.isSet && lacks(list, name)),
    )[0];
  }

  /** For an entry of a generated ConfigMap or Secret: the whole file, the line of an env file, or the literal. */
  private generatedFrom({ resource, value }: Field): Location | undefined {
    const key = value.parent?.step === 'data' ? String(value.step) : undefined;
    for (const { entry, files } of key === undefined ? [] : this.generatorsOf(resource)) {
      const literal = listed(entry.value, 'literals').find(({ string }) => string?.startsWith(`${key}=`));
      if (literal) return { file: entry.file, span: literal.focus };
      for (const { key: itsKey, file } of files) {
        const text = this.sources.text(file) ?? '';
        if (itsKey === key) return { file, span: { start: 0, end: text.length } };
        const start = itsKey === undefined ? `\n${text}`.indexOf(`\n${key}=`) : -1;
        if (start >= 0) return { file, span: { start, end: start + text.slice(start).search(/\r?\n|$/) } };
      }
    }
    return undefined;
  }

  /** The outermost first, since it merges into or replaces those of its bases. Overlays add prefixes and suffixes. */
  private generatorsOf({ kind, name }: Resource): Generated[] {
    const all = this.tree.kustomizations.flatMap(({ generators }) => generators);
    const fitting = all.filter((generator) => generator.kind === kind && name.includes(generator.name));
    const longest = Math.max(...fitting.map((generator) => generator.name.length));
    return fitting.filter((generator) => generator.name.length === longest);
  }

  /** The last entry of `images:` that changed the field, if any did. */
  private imageEntry(field: Field): ImageStep | undefined {
    const { string: image, step } = field.value;
    if (step !== 'image' || image === undefined) return undefined;
    const history = this.history(field.resource);
    const index = history.findLastIndex((entry) => 'entry' in entry && images.produces(entry, image));
    const entry = history[index];
    const writer = this.writers(field).find(({ value }) => value.string === image);
    return entry && 'entry' in entry && (!writer || history.indexOf(writer.layer) < index) ? entry : undefined;
  }

  /** The layers that set the field to what it is, the last first. Failing that, those that set it at all. */
  private writers(field: Field): LayerMatch[] {
    if (field.value.kind === 'absent') return [];
    const depth = chainTo(field.value, field.resource.value).length;
    const setting = this.matches(field).filter((match) => match.depth === depth && !isRemoval(match));
    const agrees = ({ value }: LayerMatch): boolean => String(value.scalar) === String(field.value.scalar);
    const certain = setting.filter(({ doubtful }) => !doubtful);
    const best = [certain.filter(agrees), setting.filter(agrees).slice(-1), certain].find(({ length }) => length > 0);
    return best?.toReversed() ?? [];
  }

  /**
   * A missing field belongs in the layer that added its container or resource, or in a later one that replaced the map
   * around it.
   */
  private owner(field: Field): LayerMatch | undefined {
    const itemDepth =
      chainTo(field.value, field.resource.value).findLastIndex(({ step }) => typeof step === 'number') + 1;
    const matches = this.matches(field).filter(({ doubtful }) => !doubtful);
    const lastErasing = matches.findLastIndex(({ erases }) => erases);
    const standing = matches.slice(Math.max(0, lastErasing));
    return standing.find(({ depth }) => depth >= itemDepth) ?? standing[0];
  }

  private matches({ resource, value }: Field): LayerMatch[] {
    const chain = chainTo(value, resource.value);
    const merges = mergesLists(resource);
    return this.history(resource).flatMap((entry) => ('entry' in entry ? [] : matchesIn(entry, chain, merges)));
  }

  private history(resource: Resource): History {
    return getOrCompute(this.histories, resource, () => this.retrace(resource));
  }

  private retrace(resource: Resource): History {
    const marks = new Set(resource.value.keys);
    const base = this.bases.find(({ mark }) => marks.has(mark)) ?? this.namesake(resource);
    if (!base) return [];
    const transforms = this.tree.members.flatMap((member) => (member.file === base.file ? member.transforms : []));
    const later = [...new Set(transforms.toReversed())].reverse().flatMap((step): History => {
      if (step.type === 'patch') return layersOfPatch(step, this.sources).filter(({ mark }) => marks.has(mark));
      return step.type === 'image' ? [step] : [];
    });
    return [base, ...later];
  }

  /** For a resource that could not be marked. Overlays add prefixes and suffixes, so the longest name within wins. */
  private namesake(resource: Resource): Layer | undefined {
    const { kind, name } = resource;
    if (this.generatorsOf(resource).length > 0) return undefined;
    const nameOf = ({ value }: Layer): string => value.get('metadata', 'name').string ?? '';
    const candidates = this.bases.filter(
      (base) => base.value.get('kind').string === kind && name.includes(nameOf(base)),
    );
    return candidates.sort((a, b) => nameOf(b).length - nameOf(a).length)[0];
  }
}

function placeIn({ file, enclosure }: Layer, span: Span): Location {
  return { file, span: enclosure ?? span };
}

/** In a JSON 6902 operation, the `path` is underlined, since the key `value` does not say which field is meant. */
function focusIn({ value, operation }: LayerMatch, focus: Span): Span {
  return operation && value.kind !== 'scalar' && isOperand(value, operation) ? operation.get('path').focus : focus;
}

function isOperand(value: Value, operation: Value): boolean {
  return value.path.length === operation.path.length + 1;
}

function translate(change: Change, match: LayerMatch, chain: readonly Value[]): Change {
  const { value, depth, operation } = match;
  if (operation && isRemoval(match)) return { op: 'remove', path: operation.path };
  if (operation && depth === chain.length && isOperand(value, operation)) {
    const pointer = operation.get('path');
    if (change.op === 'remove') return { op: 'remove', path: operation.path };
    if (change.op === 'rename') {
      return { op: 'set', path: pointer.path, value: (pointer.string ?? '').replace(/[^/]*$/, change.to) };
    }
  }
  return { ...change, path: [...value.path, ...chain.slice(depth).map(({ step = '' }) => step)] };
}
