// An ApplicationSet renders to Applications, which are then targets of their own.
import path from 'node:path';
import { uniqueBy } from '../../util/collections';
import { dataAt, listAt, mapAt, mergePatched, stringAt, valuesUnder } from '../../yaml/data';
import { readDocument } from '../../yaml/document';
import { type Data, isDataList, isDataMap } from '../../yaml/node';
import type { Path } from '../../yaml/value';
import { blaming, NotRendered, orReason } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import type { RepositoryContext } from '../repositories';
import { type Renderable, type RenderContext, type Rendering, withoutFiles } from '../target';
import { type Provenance, renderAssemblies } from './assembled';
import { type Fleet, fleetOf } from './cluster-secrets';
import { clusterReadingOf } from './clusters-generator';
import { generate, typeOf } from './generators';
import { type GeneratedApplication, worthJudging } from './guesses';
import { decides } from './overrides';
import type { GeneratorContext, Parameters } from './parameters';
import { fillPlainly, goTemplateFiller, isBareName, namesIn } from './templates';

const NO_FLEET: Fleet = { clusters: [], isComplete: false, hasHidden: false };

export async function planApplicationSet(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const { definedAt } = context;
  const needsClusters = valuesUnder(declaration.value.get('spec', 'generators').toData() ?? [], 'clusters').length > 0;
  const fleet = needsClusters ? await fleetOf(context) : NO_FLEET;
  return withoutFiles((inner) => renderApplications(declaration, fleet, { ...inner, definedAt }));
}

async function renderApplications(
  declaration: Origin,
  fleet: Fleet,
  context: RenderContext & RepositoryContext,
): Promise<Rendering> {
  const { sources, run } = context;
  const spec = below(declaration, 'spec');
  const isGo = spec.value.get('goTemplate').boolean === true;
  const fill = isGo ? goTemplateFiller(run, textsAt(spec.value, 'goTemplateOptions')) : fillPlainly;
  const doubts: NotRendered[] = [];
  const expand = async (generator: Origin): Promise<GeneratedApplication[]> => {
    const reading = clusterReadingOf(mapAt(spec.value.toData()), generator.value.toData() ?? {});
    const own: NotRendered[] = [];
    const doubt = (reason: NotRendered): void => void own.push(reason);
    const inner = { ...context, isGo, fill, fleet, reading, mentioned: [], doubt };
    const all = await orReason(() => applicationsOf(generator, spec, inner));
    // What was made up for a cluster may be why it failed.
    if (all instanceof NotRendered) throw all.needsFetch ? all : (own[0] ?? all);
    doubts.push(...own);
    return worthJudging(all, own.length > 0, sources);
  };
  const results = await Promise.all(
    itemsBelow(spec, 'generators').map((one) => orReason(() => blaming(one, () => expand(one)))),
  );
  const applications = results.flatMap((result) => (result instanceof NotRendered ? [] : result));
  const failures = results.filter((result) => result instanceof NotRendered);
  const unrenderedParts = uniqueBy([...failures, ...doubts], ({ message }) => message);
  if (unrenderedParts[0] && applications.length === 0) throw unrenderedParts[0];

  const file = path.join(sources.root, 'podmit-applications.yaml');
  const rendering = await renderAssemblies(file, applications, context);
  return { ...rendering, unrenderedParts, defaultNamespace: declaration.resource.namespace };
}

/** A generator's own template overrides that of the set, and `templatePatch` overrides both. */
async function applicationsOf(
  generator: Origin,
  spec: Origin,
  context: GeneratorContext,
): Promise<GeneratedApplication[]> {
  const entry = generator.value.toData();
  const all = await generate(entry, generator, context);
  const common = below(spec, 'template');
  const own = below(generator, typeOf(entry), 'template');
  const patch = below(spec, 'templatePatch');
  const template = filledUp(own.value.toData(), common.value.toData() ?? {});
  const filled = await blaming(common, () =>
    context.fill(
      [template, textAt(patch.value) ?? ''],
      all.map(({ data }) => data),
    ),
  );

  return all.map((parameters, index) => {
    const [application = {}, patchText] = listAt(filled[index]);
    const { root: changes, problem } = readDocument(stringAt(patchText) ?? '');
    if (problem && !problem.isValidYaml)
      throw new NotRendered('its templatePatch does not give valid YAML', undefined, 'Correct it.').about(patch);
    const { metadata, spec: deployed = {} } = mapAt(mergePatched(application, changes.toData() ?? {}));
    // An Application is always in the namespace of its set.
    const { namespace: _, ...named } = mapAt(metadata);
    const provenanceOf = (at: Path): Provenance => {
      if (decides(changes, at)) return { ...patch, isIndirect: true };
      const written = below(isTakenFrom(own.value.toData(), at) ? own : common, ...at);
      return supplierOf(written.value.string ?? '', parameters, context.isGo) ?? written;
    };
    return {
      data: { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', metadata: named, spec: deployed },
      inputs: uniqueBy([spec, ...parameters.origins.values()], ({ resource }) => resource),
      provenanceOf,
      isGuess: parameters.isGuess,
    };
  });
}

/** What is empty in a generator's template comes from that of the set. Lists and a `valuesObject` are taken whole. */
function filledUp(own: Data | undefined, common: Data, key?: string): Data {
  if (own === undefined || isEmpty(own)) return common;
  if (!isDataMap(own) || !isDataMap(common) || key === 'valuesObject') return own;
  const filled = Object.entries(common).map(
    ([name, value]) => [name, filledUp(dataAt(own, [name]), value, name)] as const,
  );
  return { ...own, ...Object.fromEntries(filled) };
}

function isEmpty(data: Data | undefined): boolean {
  return !data || (isDataList(data) && data.length === 0);
}

/** Whether `filledUp` takes what is at the path from this template of a generator. */
function isTakenFrom(own: Data | undefined, at: Path): boolean {
  return at.some((step, index) => {
    const data = dataAt(own, at.slice(0, index + 1));
    return !isEmpty(data) && (!isDataMap(data) || step === 'valuesObject');
  });
}

/** The element or file that has the value, for a line of the template that reads just one parameter. */
function supplierOf(text: string, { origins }: Parameters, isGo: boolean): Provenance | undefined {
  const [name = '', another] = new Set(namesIn(text, isGo));
  const origin = another === undefined && !text.includes('\n') ? origins.get(name) : undefined;
  // A generator's values, and the elements in the second generator of a matrix, may be templates themselves.
  const isIndirect = !isBareName(text) || origin?.value.string?.includes('{{');
  return origin && { ...origin, isIndirect };
}
