// The labels and annotations that Flux's controllers give to each object that they apply.
import { type Resource, resourcesOf, stringsOf } from '../../kubernetes/resource';
import { documentsWith } from '../../project/file-summary';
import { type Change, editDocument } from '../../yaml/edit';
import { applySplices } from '../../yaml/span';
import type { Origin } from '../origin';
import type { RenderContext, Rendering } from '../target';
import { rewritten } from './rewritten';

export const OWNER_LABEL = /^(?:kustomize\.toolkit\.fluxcd|resourceset\.fluxcd\.controlplane)\.io\/name(?:space)?$/;

/** The two labels that name the declaration that has applied an object. */
export function ownerLabels({ kind, group, name }: Resource, namespace: string | undefined): Record<string, string> {
  const prefix = kind === 'ResourceSet' ? `resourceset.${group}` : group;
  return { [`${prefix}/name`]: name, ...(namespace && { [`${prefix}/namespace`]: namespace }) };
}

/**
 * With the declaration's `commonMetadata`, and any further labels. They beat all else, and are not substituted. Kustomize
 * cannot set them: where it has put a label on a pod template too, it would change that one as well.
 */
export function withCommonMetadata(
  rendering: Rendering,
  declaration: Origin,
  context: RenderContext,
  moreLabels: Readonly<Record<string, string>> = {},
): Promise<Rendering> {
  const common = declaration.value.get('spec', 'commonMetadata');
  const entries = [
    ...[...Object.entries(moreLabels), ...stringsOf(common.get('labels'))].map((entry) => ['labels', ...entry]),
    ...[...stringsOf(common.get('annotations'))].map((entry) => ['annotations', ...entry]),
  ];
  if (entries.length === 0) return Promise.resolve(rendering);
  const changesOf = ({ value }: Resource): Change[] =>
    entries.map(([field = '', key = '', text = '']) => ({
      op: 'set',
      path: [...value.path, 'metadata', field, key],
      value: text,
    }));
  const splices = documentsWith(rendering.text, (kind) => kind !== 'CustomResourceDefinition')
    .filter(({ problem }) => !problem)
    .flatMap((document) => editDocument(document, resourcesOf(document).flatMap(changesOf)) ?? []);
  return rewritten(rendering, applySplices(rendering.text, splices), context);
}
