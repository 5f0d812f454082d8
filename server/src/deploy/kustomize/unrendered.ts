// What can be said of an overlay's files without Kustomize.
import { KINDS } from '../../kubernetes/kinds';
import { apiVersionOf } from '../../kubernetes/resource';
import type { Data } from '../../yaml/node';
import { nearestWritten } from '../../yaml/paths';
import type { Value } from '../../yaml/value';
import type { Sources } from '../sources';
import type { Fragment, UnrenderedReading } from '../target';
import { selects } from './images';
import { isOperations, layersOfPatch, pointerOf } from './layer';
import type { PatchStep, Transform } from './model';
import { kustomizationAt, type OverlayTree } from './tree';

const PODLESS_KINDS =
  /^(?:ConfigMap|Secret|Ingress|ServiceAccount|(?:Cluster)?Role(?:Binding)?|HorizontalPodAutoscaler)$/;

export function readUnrendered(file: string, tree: OverlayTree, sources: Sources): UnrenderedReading {
  const members = tree.members.filter((member) => member.file === file);
  if (members.length === 0) {
    const patches = patchesIn(file, tree, sources);
    const inline = patches.filter((patch) => patch.inline).flatMap((patch) => layersOfPatch(patch, sources));
    return {
      partial: true,
      fragments: patches.flatMap((patch) => fragmentsOf(patch, sources)),
      embedded: inline.flatMap(({ document, enclosure }) => (enclosure ? [] : document)),
    };
  }
  const transforms = members.flatMap((member) => member.transforms);
  const namespaces = new Set(
    members.map((member) => member.transforms.findLast((step) => step.type === 'namespace')?.name),
  );
  return {
    partial: namespaces.size > 1 || transforms.some((step) => mayChangePods(step, sources)),
    forcedNamespace: [...namespaces][0],
    replaces: (image) => transforms.some((step) => step.type === 'image' && selects(step, image)),
  };
}

/** The tree may be older than the text, so a kustomization's inline patches are looked for again. */
function patchesIn(file: string, tree: OverlayTree, sources: Sources): PatchStep[] {
  const holder = tree.kustomizations.find(({ instructions }) => instructions.includes(file));
  const steps = holder ? kustomizationAt(holder.file, sources).steps : tree.patches;
  return steps.filter((step) => step.type === 'patch').filter((patch) => patch.file === file);
}

/** A policy may read any field, so only a patch for another kind is sure to leave a workload's verdict alone. */
function mayChangePods(step: Transform, sources: Sources): boolean {
  if (step.type !== 'patch') return step.type === 'opaque';
  return layersOfPatch(step, sources).some(
    (layer) => !PODLESS_KINDS.test(step.kind ?? layer.value.get('kind').string ?? ''),
  );
}

/**
 * The patches that the analysis would not see as resources: inline ones, JSON 6902 operations, and those with a made-up
 * kind.
 */
function fragmentsOf(patch: PatchStep, sources: Sources): Fragment[] {
  return layersOfPatch(patch, sources).flatMap((layer) => {
    const fragment = (kind: string | undefined, pointer: readonly string[], value: Value): Fragment[] => {
      const text = asResource(kind, pointer, value.toData());
      const spanOf: Fragment['spanOf'] = (path) =>
        layer.enclosure ?? nearestWritten(value.get(...path.slice(pointer.length))).focus;
      return text === undefined ? [] : [{ text, spanOf }];
    };
    if (isOperations(layer)) {
      const writing = layer.value.items.filter((operation) => operation.get('op').string !== 'test');
      return writing.flatMap((operation) =>
        fragment(patch.kind ?? kindFor(pointerOf(operation)), pointerOf(operation), operation.get('value')),
      );
    }
    const ownKind = layer.value.get('kind').string;
    const standsAlone =
      !patch.inline && layer.value.get('apiVersion').isSet && KINDS.some(({ kind }) => kind === ownKind);
    return standsAlone ? [] : fragment(patch.kind ?? ownKind, ['spec'], layer.value.get('spec'));
  });
}

/** Guesses the kind for a patch that selects by name or label. Any kind with its pod spec in the same place will do. */
function kindFor(pointer: readonly string[]): string | undefined {
  const places = KINDS.filter(({ podSpecs }) =>
    podSpecs.some((place) => `${pointer.join('.')}.`.startsWith(`${place}.`)),
  );
  return places.find(({ kind }) => kind !== 'Pod')?.kind ?? places[0]?.kind;
}

function asResource(kind: string | undefined, pointer: readonly string[], value: Data | undefined): string | undefined {
  const row = KINDS.find((candidate) => kind?.split(/\W+/).includes(candidate.kind) && !candidate.partial);
  if (!row || value === undefined || pointer[0] !== 'spec') return undefined;
  const spec = pointer
    .slice(1)
    .reduceRight<Data>((inner, step) => (/^(?:\d+|-)$/.test(step) ? [inner] : { [step]: inner }), value);
  return JSON.stringify({ apiVersion: apiVersionOf({ group: row.groups[0], version: 'v1' }), kind: row.kind, spec });
}
