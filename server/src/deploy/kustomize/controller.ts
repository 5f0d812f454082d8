// Builds a folder as Flux and Argo CD do: with fields of their own added to its kustomization.
import path from 'node:path';
import type { Location } from '../../findings/finding';
import { relativePath } from '../../project/files/paths';
import type { Data } from '../../yaml/node';
import type { Path, Value } from '../../yaml/value';
import { fileOfText, mountOf, renderWith } from '../derived';
import type { DerivedFile } from '../derived-map';
import { below, type Origin } from '../origin';
import { withPatching } from '../patching';
import { textAt, textsAt } from '../references';
import type { Sources } from '../sources';
import { type Renderable, withRender } from '../target';
import { imageParts } from './images';
import { KUSTOMIZATION_NAMES } from './kustomization';
import { Overlay } from './overlay';

/** The parts of a resource that go into the kustomization. Each may be absent. */
export interface ControllerFields {
  /** The resource that has them. */
  readonly origin: Origin;
  readonly definedAt: Location;
  /** Those that go in as they are, under Kustomize's names. */
  readonly settings?: Readonly<Record<string, Data | undefined>>;
  /** Each with `patch` or `path`, and `target`. */
  readonly patches?: readonly Origin[];
  /** A fix that needs a new patch puts it elsewhere than into `patches` of the origin. */
  readonly isPatchedLater?: boolean;
  /** Each an entry as Kustomize has them, or a string such as `web=registry.example.com/web:2`. */
  readonly images?: readonly Origin[];
  /** Fills in the variables of an image that is a string. */
  readonly expand?: (text: string) => string;
}

export function kustomizationIn(folder: string, sources: Sources): string | undefined {
  return KUSTOMIZATION_NAMES.map((name) => path.join(folder, name)).find(
    (file) => sources.guard.inspect(file).kind === 'file',
  );
}

/** The folder's own kustomization or, given `resources`, one that lists just those. `outputs` are among them. */
export function overlayWith(
  folder: string,
  fields: ControllerFields,
  sources: Sources,
  generated?: { readonly resources: readonly string[]; readonly outputs?: readonly DerivedFile[] },
): Renderable {
  const additions = additionsFor(folder, fields);
  const derived = [...additions, ...(generated?.outputs ?? [])];
  const manifest =
    (generated ? undefined : kustomizationIn(folder, sources)) ?? path.join(folder, 'kustomization.yaml');
  if (generated) {
    const resources = generated.resources.map((resource) => `./${relativePath(folder, resource)}`);
    const text = JSON.stringify({ apiVersion: 'kustomize.config.k8s.io/v1beta1', kind: 'Kustomization', resources });
    derived.push({
      file: manifest,
      text,
      rendering: fields.origin.rendering,
      form: 'data',
      fieldOf: () => fields.origin,
    });
  }
  const overlay = new Overlay(manifest, sources.mounting(mountOf(derived)), {
    additions: additions[0].file,
    definedAt: fields.definedAt,
  });
  const patches = below(fields.origin, 'patches');
  const list = { ...patches, entries: patches.value.items, folder };
  const render: Renderable['render'] = (context) => renderWith(context, { derived }, (inner) => overlay.render(inner));
  return withRender(overlay, fields.isPatchedLater ? render : (context) => withPatching(context, render, () => list));
}

/** The file of fields, and a file for each patch. */
function additionsFor(folder: string, fields: ControllerFields): [DerivedFile, ...DerivedFile[]] {
  const { origin, settings, patches = [], images = [], expand = String } = fields;
  const patchFiles = patches.map((patch, index) =>
    fileOfText(path.join(folder, `podmit-patch-${index}.yaml`), below(patch, 'patch')),
  );
  const data = {
    ...settings,
    patches: patches.map(({ value }, index) => ({
      path: textAt(value, 'path') ?? `podmit-patch-${index}.yaml`,
      target: value.get('target').toData(),
      options: value.get('options').toData(),
    })),
    images: images.map(({ value }) => (value.string === undefined ? value.toData() : imageEntry(expand(value.string)))),
  };
  const imageAt = ([key, index]: Path): Origin | undefined => (key === 'images' ? images[Number(index)] : undefined);
  const additions: DerivedFile = {
    file: path.join(folder, 'podmit-additions.yaml'),
    text: JSON.stringify(data),
    rendering: origin.rendering,
    form: 'data',
    fieldOf(at) {
      const image = imageAt(at);
      return image?.value.kind === 'map' ? below(image, ...at.slice(2)) : (image ?? origin);
    },
    respell(change, field) {
      const text = imageAt(change.path)?.value.string;
      if (text === undefined) return { ...change, path: field.value.path };
      const isPin = change.op === 'set' && change.path.at(-1) === 'digest';
      return isPin ? { op: 'set', path: field.value.path, value: `${text}@${change.value as string}` } : undefined;
    },
  };
  return [additions, ...patchFiles];
}

/** As `kustomize edit set image` reads it. */
function imageEntry(text: string): Record<string, string | undefined> {
  const [, old, image = ''] = /^(?:([^=]*)=)?(.*)$/s.exec(text) ?? [];
  const { name, tag, digest } = imageParts(image);
  return { name: old === undefined ? name : imageParts(old).name, newName: old && name, newTag: tag, digest };
}

/** The `components` of a resource. With `mayLack`, without those that are not there. */
export function componentsOf(holder: Value, folder: string, mayLack: boolean, sources: Sources): string[] {
  return textsAt(holder, 'components').filter(
    (name) => !mayLack || sources.guard.resolve(folder, name).kind === 'folder',
  );
}
