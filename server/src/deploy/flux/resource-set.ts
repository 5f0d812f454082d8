// What Flux Operator deploys for a ResourceSet: each of its templates, filled with each set of inputs.
import path from 'node:path';
import { objectKey, type Resource, resourcesOf } from '../../kubernetes/resource';
import { readDocuments } from '../../yaml/document';
import { blankedOut } from '../../yaml/span';
import { stringifyAsGo } from '../../yaml/stringify';
import { fileOfData, fileOfText, renderingOfFile } from '../derived';
import type { DerivedFile } from '../derived-map';
import { joinRenderings } from '../join';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import type { PlanContext } from '../references';
import { type Renderable, type RenderContext, type Rendering, withoutFiles } from '../target';
import { ownerLabels, withCommonMetadata } from './common-metadata';
import { inputsOf } from './resource-set-inputs';
import { fillTemplates, type SetTemplate } from './resource-set-templates';

const ANNOTATION_PREFIX = 'fluxcd.controlplane.io/';

export async function planResourceSet(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const spec = below(declaration, 'spec');
  const templates = [spec, ...itemsBelow(spec, 'steps')].flatMap(templatesIn);
  const { sets, doubts } = await inputsOf(declaration, context);
  const labels = ownerLabels(declaration.resource, context.namespace);

  return withoutFiles(async (inner) => {
    const filled = await orReason(() => fillTemplates(templates, sets, inner.run));
    // A template may well fail on a sample, and not on the real inputs.
    if (filled instanceof NotRendered) throw filled instanceof ToolError ? (doubts[0] ?? filled) : filled;
    const files = filled.map(({ origin, text }, index): DerivedFile => {
      const file = path.join(inner.sources.root, `podmit-filled-${index}.yaml`);
      return origin.value.kind === 'map' ? { ...fileOfData(file, origin, {}), text } : fileOfText(file, origin, text);
    });
    const seen = new Set<string>();
    const texts = filled.map((one) => appliedPartOf(one, seen));
    const parts = await Promise.all(files.map((file, index) => renderingOf(file, texts[index] ?? '', inner)));

    return {
      ...(await withCommonMetadata(joinRenderings(parts), declaration, inner, labels)),
      unrenderedParts: doubts,
    };
  });
}

/** An entry of `resources` is printed as YAML first, so its values take the type that they have once filled. */
function templatesIn(holder: Origin): SetTemplate[] {
  const whole = below(holder, 'resourcesTemplate');
  return [
    ...itemsBelow(holder, 'resources').map((origin) => ({ origin, text: stringifyAsGo(origin.value.toData() ?? {}) })),
    ...(whole.value.string ? [{ origin: whole, text: whole.value.string }] : []),
  ];
}

async function renderingOf(file: DerivedFile, text: string, context: RenderContext): Promise<Rendering> {
  return { ...(await renderingOfFile(file, context)), text };
}

/** The text with blanks in place of what is not applied, so that no offset moves. `seen` has the objects before it. */
function appliedPartOf({ origin, text }: SetTemplate, seen: Set<string>): string {
  const documents = readDocuments(text);
  const fault = documents.find(({ problem }) => problem && !problem.isValidYaml)?.problem;
  if (fault) {
    const reason = `a template of it is not valid YAML once it is filled: ${fault.message}`;
    throw new NotRendered(reason, undefined, 'Correct the template, or quote the input there.').about(origin);
  }
  const unapplied = documents.filter((document) => !resourcesOf(document).some((one) => isApplied(one, seen)));
  return blankedOut(text, unapplied);
}

/**
 * Of objects with one name, the first counts. A ConfigMap or Secret that the operator fills from another is left out, so
 * that whatever reads it does not take it for empty.
 */
function isApplied(resource: Resource, seen: Set<string>): boolean {
  const { kind, name, value } = resource;
  const annotation = (key: string): string | undefined =>
    value.get('metadata', 'annotations', ANNOTATION_PREFIX + key).string;
  const id = objectKey(resource);
  if (!name || seen.has(id) || annotation('reconcile') === 'disabled') return false;
  seen.add(id);
  return !(['ConfigMap', 'Secret'].includes(kind) && (annotation('copyFrom') ?? annotation('convertKubeConfigFrom')));
}
