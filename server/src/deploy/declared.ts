// The targets that the resources of Flux and Argo CD declare. Each is found in the output of another target.
import { isDeepStrictEqual } from 'node:util';
import { DECLARING_KINDS, instanceIn, isDeclaration, mayDeclare } from '../kubernetes/declaration';
import type { Resource } from '../kubernetes/resource';
import { groupBy } from '../util/collections';
import { digestOfData, sha256 } from '../util/digest';
import { mask } from '../util/mask';
import { weakMemo } from '../util/memo';
import { planApplication } from './argocd/application';
import { planApplicationSet } from './argocd/application-set';
import { arrivesWithNulls, deploysNulls, destinationNameOf } from './argocd/sync';
import { OWNER_LABEL } from './flux/common-metadata';
import { planHelmRelease } from './flux/helm-release';
import { planInstance } from './flux/instance';
import { planKustomization } from './flux/kustomization';
import { planResourceSet } from './flux/resource-set';
import { planListed } from './listed/listing';
import { NotRendered, orReason, PIPE_CURE } from './not-rendered';
import type { Origin } from './origin';
import type { DeclarationPlanner, PlanContext } from './references';
import { matchesIn, type Referent, type ResourceReference, resourcesIn } from './resources';
import { renderWithInputs } from './secrets';
import {
  inputKey,
  lineage,
  type Output,
  type Renderable,
  type RenderContext,
  type Rendering,
  type Site,
  type Target,
  withoutFiles,
  withoutMarks,
  withRender,
} from './target';
import { withinProject } from './within-project';

interface DeclaredKind {
  readonly noun: Target['noun'];
  readonly plan: DeclarationPlanner;
  /** The parts of its `spec` that say what it deploys. */
  readonly identifiedBy: readonly string[];
}

const unsupported: DeclarationPlanner = () =>
  Promise.reject(new NotRendered('Podmit cannot render this kind', undefined, PIPE_CURE));

const DECLARED_KINDS: Readonly<Record<string, DeclaredKind>> = {
  Kustomization: { noun: 'kustomization', plan: planKustomization, identifiedBy: ['path', 'sourceRef'] },
  HelmRelease: { noun: 'release', plan: planHelmRelease, identifiedBy: ['chart', 'chartRef', 'values'] },
  Application: { noun: 'application', plan: planApplication, identifiedBy: ['source', 'sources', 'sourceHydrator'] },
  ApplicationSet: { noun: 'application', plan: planApplicationSet, identifiedBy: ['generators', 'template'] },
  ResourceSet: {
    noun: 'application',
    plan: planResourceSet,
    identifiedBy: ['inputs', 'inputsFrom', 'resources', 'resourcesTemplate', 'steps'],
  },
  FluxInstance: { noun: 'application', plan: planInstance, identifiedBy: ['sync', 'values'] },
  HelmfileRelease: { noun: 'release', plan: planListed, identifiedBy: [] },
  SkaffoldRelease: { noun: 'release', plan: planListed, identifiedBy: [] },
  SkaffoldPath: { noun: 'overlay', plan: planListed, identifiedBy: [] },
  HelmChart: { noun: 'release', plan: unsupported, identifiedBy: [] },
};

/** No sound repository comes near this, and a chart can declare itself with new values for ever. */
const MAX_NESTING = 64;
const LOOP_CURE = 'Move it out of what it deploys, or leave its name as it is there.';

/** What it takes to read a declaration. */
export interface DeclarationContext extends Pick<PlanContext, 'sources' | 'settings' | 'namesOf'> {
  /** Looks in the cluster that the declaration is applied to. */
  find(reference: ResourceReference): Referent;
  siteOf(declaration: Resource, destinationName: string | undefined): Site | undefined;
}

/** A resource, and the kind that it is read as. */
interface DeclaringResource extends Origin {
  readonly kind: string;
}

/** The resource behind each declared target. */
const declaringResources = new WeakMap<Target, Resource>();

/** By a key that stays the same from one rendering to the next. */
export const declarationsIn = weakMemo((rendering: Rendering): ReadonlyMap<string, DeclaringResource> => {
  const kinds = mayDeclare(rendering.text) ? DECLARING_KINDS : [];
  const resources = kinds.flatMap((kind) => [...resourcesIn(rendering, kind).values()].flat()).filter(isDeclaration);
  const declarations = resources.flatMap((resource) =>
    kindsDeclaredBy(resource).map((kind) => ({ rendering, resource, value: resource.value, kind })),
  );
  const alike = groupBy(declarations, ({ kind, resource }) => `${kind} ${resource.namespace ?? ''}/${resource.name}`);
  return new Map([...alike].flatMap(([key, same]) => same.map((one, ordinal) => [`${key} ${ordinal}`, one] as const)));
});

/** A release that installs a FluxInstance also counts as that, so that a cluster's root need not wait for a fetch. */
function kindsDeclaredBy(resource: Resource): string[] {
  const own = resource.kind === 'FluxInstance' ? [] : [resource.kind];
  return instanceIn(resource) ? [...own, 'FluxInstance'] : own;
}

/** The target above this one that is the same object in the same cluster. The cluster ends up with the lower one. */
export function earlierVersionOf(target: Target): Target | undefined {
  const { declaration, site } = target;
  const resource = declaringResources.get(target);
  return declaration && resource && versionsAbove(declaration.parent, resource, declaration.deploys, site)[0];
}

function versionsAbove(parent: Target, resource: Resource, deploys: string, site: Site | undefined): Target[] {
  return lineage(parent).filter((one) => {
    const other = declaringResources.get(one);
    // One that names no namespace may be applied in any.
    const isElsewhere = other?.namespace && resource.namespace && other.namespace !== resource.namespace;
    const isSameObject = other?.name === resource.name && !isElsewhere && one.site?.cluster === site?.cluster;
    return isSameObject && one.declaration?.deploys === deploys;
  });
}

/**
 * Whether a target above already stands for the declaration. A Kustomization that is applied by hand at first, and is then
 * changed by a root that it leads to, is declared once more.
 */
function addsNothing(parent: Target, origin: DeclaringResource, site: Site | undefined): boolean {
  const { resource } = origin;
  const above = declaringResources.get(parent);
  const isFromChartOfInstance = origin.kind === 'FluxInstance' && above && instanceIn(above);
  if (isFromChartOfInstance) return true;
  const [earlier, another] = versionsAbove(parent, resource, deployedBy(origin), site);
  if (!earlier) return false;
  const [before, now] = [declaringResources.get(earlier), resource].map((one) => one?.value.get('spec').toData());
  return earlier === parent || another !== undefined || isDeepStrictEqual(before, now);
}

/** Nothing for a declaration of what leads to it, as the root of a repository usually deploys the folder that it is in. */
export async function declare(
  parent: Output,
  [key]: readonly [string, Origin],
  context: DeclarationContext,
): Promise<Target | undefined> {
  const origin = parent.rendering && declarationsIn(parent.rendering).get(key);
  if (!origin) return undefined;
  const { resource, kind } = origin;
  const referents = new Map<string, Referent>();
  const find = (reference: ResourceReference): Promise<Origin | undefined> => {
    const referent = context.find(reference);
    referents.set(keyOfReference(reference), referent);
    return originOf(reference, referent, ({ rendering }) => Promise.resolve(rendering));
  };
  const site = context.siteOf(resource, await destinationNameOf(resource, find));
  if (addsNothing(parent.target, origin, site)) return undefined;
  const name = mask(resource.name, origin.rendering.secrets);

  const planned = await planOf(parent.target, origin, { ...context, find });
  const { contents, definedAt, inputs } = planned;
  const behind = await Promise.all(
    inputs.map(async (one) => (await one.rendering.trace([])).filesBehind(one.resource)),
  );
  const inputFiles = new Set([definedAt.file, ...behind.flat()]);
  const content = contentOf(origin.rendering, inputs);
  // These say which lines the inputs come from.
  const marks = inputs.map(({ value }) => value.keys);

  /** Edits on trial may reach the declaration, or what it refers to, through any number of targets. */
  const planAgain = async (edited: RenderContext): Promise<Planned> => {
    const now = declarationsIn(await edited.afterEdits(parent)).get(key);
    if (!now) throw new NotRendered('it is no longer declared');
    const findAgain: PlanContext['find'] = (reference) =>
      originOf(reference, referents.get(keyOfReference(reference)), (holder) => edited.afterEdits(holder));
    return planOf(parent.target, now, { ...edited, find: findAgain, namesOf: context.namesOf });
  };
  const render = async (inner: RenderContext): Promise<Rendering> => {
    const now = inner.sources.edited.size > 0 ? await planAgain(inner) : planned;
    const rendering = await renderWithInputs(now.contents, now.inputs, inner);
    // A chart may pass on to its declarations the values that could not be seen.
    return {
      ...rendering,
      unreadValues: [...new Set([...(rendering.unreadValues ?? []), ...(origin.rendering.unreadValues ?? [])])],
    };
  };
  const target: Target = {
    ...withRender(contents, render),
    id: `${parent.target.id} > ${key}`,
    noun: kindOf(origin).noun,
    manifest: definedAt.file,
    via: {
      folder: contents.folder ?? definedAt.file,
      valuesFiles: [],
      name: `${kind} ${name}`,
      within: parent.target.via?.folder,
    },
    deployable: true,
    namespace: targetNamespaceOf(origin),
    site,
    declaration: {
      parent: parent.target,
      kind,
      name,
      definedAt,
      inputs: new Set(inputs.map((one) => inputKey(one.resource))),
      inputFiles,
      content,
      signature: digestOfData([kind, site, definedAt, [...inputFiles], marks, content, planned.keepsNulls]),
      deploys: deployedBy(origin),
      keepsNulls: deploysNulls(resource),
    },
  };
  declaringResources.set(target, resource);
  return target;
}

function keyOfReference(reference: ResourceReference): string {
  return `${inputKey(reference)} ${reference.namespace}`;
}

async function originOf(
  reference: ResourceReference,
  referent: Referent,
  renderingOf: (holder: Output) => Promise<Rendering | undefined>,
): Promise<Origin | undefined> {
  if (referent === 'ambiguous') {
    const reason = `the project has different versions of ${reference.kind} ${reference.name}`;
    throw new NotRendered(
      reason,
      undefined,
      'If they are for different clusters, list those under clusters in .podmit.yaml.',
    );
  }
  const rendering = referent && (await renderingOf(referent.holder));
  const resource =
    rendering && rendering === referent.holder.rendering
      ? referent.resource
      : rendering && matchesIn(rendering, reference)[0];
  return rendering && resource && { rendering, resource, value: resource.value };
}

/** The labels that say who applied a declaration make no difference to what it deploys. */
function contentOf({ defaultNamespace, unreadValues }: Rendering, inputs: readonly Origin[]): string {
  const data = [defaultNamespace, unreadValues, inputs.map(({ value }) => withoutMarks(value))];
  return sha256(JSON.stringify(data, (key, one: unknown) => (OWNER_LABEL.test(key) ? undefined : one)));
}

/** A declaration as it reads now. */
interface Planned extends Pick<PlanContext, 'definedAt' | 'keepsNulls'> {
  readonly contents: Renderable;
  /** The declaration, and the resources that it was found to refer to. */
  readonly inputs: readonly Origin[];
}

async function planOf(
  parent: Target,
  declaration: DeclaringResource,
  context: Pick<PlanContext, 'sources' | 'settings' | 'find' | 'namesOf'>,
): Promise<Planned> {
  const { rendering, resource, value } = declaration;
  const definedAt = (await rendering.trace([])).definedAt({ resource, value: value.get('metadata', 'name') });
  const inputs: Origin[] = [declaration];
  const find: PlanContext['find'] = async (reference) => {
    const found = await context.find(reference);
    if (found) inputs.push(found);
    return found;
  };
  const namespace = resource.namespace ?? rendering.defaultNamespace;
  const keepsNulls = arrivesWithNulls(resource, parent);
  const contents = await orReason(() => {
    if (value.toData() === undefined) throw new NotRendered('it is a template', undefined, PIPE_CURE);
    if (nestsWithoutEnd(parent, declaration))
      throw new NotRendered('it deploys itself again and again', undefined, LOOP_CURE);
    return kindOf(declaration).plan(declaration, { ...context, definedAt, namespace, keepsNulls, find });
  });
  return {
    definedAt,
    inputs,
    keepsNulls,
    contents:
      contents instanceof NotRendered
        ? withoutFiles(() => Promise.reject(contents))
        : withinProject(contents, definedAt, context.sources),
  };
}

/** As when a Kustomization gives a prefix to the names in its own folder, and so is a new one each time. */
function nestsWithoutEnd(parent: Target, origin: DeclaringResource): boolean {
  const ancestors = lineage(parent).flatMap(({ declaration }) => declaration ?? []);
  const deploys = deployedBy(origin);
  return ancestors.length > MAX_NESTING || ancestors.filter((ancestor) => ancestor.deploys === deploys).length > 1;
}

function kindOf({ kind }: DeclaringResource): DeclaredKind {
  return DECLARED_KINDS[kind] ?? { noun: 'application', plan: unsupported, identifiedBy: [] };
}

function targetNamespaceOf({ rendering, resource, value }: Origin): string | undefined {
  const named = value.get('spec', 'targetNamespace').string ?? value.get('spec', 'destination', 'namespace').string;
  return named ?? (resource.kind === 'HelmRelease' ? (resource.namespace ?? rendering.defaultNamespace) : undefined);
}

function deployedBy(origin: DeclaringResource): string {
  const parts = kindOf(origin).identifiedBy.map((key) => origin.value.get('spec', key).toData());
  return digestOfData([origin.kind, ...parts]);
}
