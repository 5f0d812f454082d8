// An ApplicationSet renders to Applications, which are then targets of their own.
import path from 'node:path';
import { readDocument } from '../../yaml/document';
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { below, renderingOfFile, type DerivedFile, type Origin } from '../derived';
import { mergedData } from '../helm/data';
import { NotRendered, orReason } from '../not-rendered';
import { type PlanContext, textAt } from '../references';
import type { RepositoryContext } from '../repositories';
import { type Rendering, type RenderContext, type Renderable, withoutFiles } from '../target';
import { generate, type GeneratorContext } from './generators';
import { fillPlainly, goTemplateFiller } from './templates';

export function planApplicationSet(declaration: Origin, { definedAt }: PlanContext): Promise<Renderable> {
  return Promise.resolve(withoutFiles((context) => renderApplications(declaration, { ...context, definedAt })));
}

async function renderApplications(declaration: Origin, context: RenderContext & RepositoryContext): Promise<Rendering> {
  const spec = below(declaration, 'spec');
  const fill = spec.value.get('goTemplate').boolean ? goTemplateFiller(context.run) : fillPlainly;
  const generators = spec.value.get('generators').items;
  const results = await Promise.all(
    generators.map((generator) => orReason(() => applicationsOf(generator, spec.value, { ...context, fill }))),
  );
  const unrenderedParts = results.filter((result) => result instanceof NotRendered);
  if (unrenderedParts[0] && unrenderedParts.length === results.length) throw unrenderedParts[0];

  const applications = results.flatMap((result) => (result instanceof NotRendered ? [] : result));
  const template = below(spec, 'template');
  const derived: DerivedFile = {
    file: path.join(context.sources.root, 'podmit-applications.yaml'),
    text: applications.map((application) => `---\n${JSON.stringify(application)}\n`).join(''),
    rendering: declaration.rendering,
    form: 'data',
    fieldOf: (at) => below(template, ...at),
  };
  return {
    ...(await renderingOfFile(derived, context)),
    unrenderedParts,
    defaultNamespace: declaration.resource.namespace,
  };
}

/** A generator's own template overrides that of the set, and `templatePatch` overrides both. */
async function applicationsOf(generator: Value, spec: Value, context: GeneratorContext): Promise<Data[]> {
  const parameters = await generate(generator, context);
  const ownTemplate = generator.entries.map(([, settings]) => settings.get('template').toData()).find(isDataMap);
  const template = mergedData(spec.get('template').toData(), ownTemplate);
  const filled = await context.fill([template, textAt(spec, 'templatePatch') ?? ''], parameters);
  return filled.filter(isDataList).map(([application, patch]) => {
    const patched = mergedData(application, readDocument(patch as string).root.toData() ?? {});
    return mergedData({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Application' }, patched);
  });
}
