// The targets that the resources of Flux and Argo CD declare. Each is found in the output of another target.
import { createHash } from 'node:crypto';
import { DECLARING_KINDS, isDeclaration, mayDeclare } from '../kubernetes/declaration';
import type { Resource } from '../kubernetes/resource';
import { groupBy } from '../util/collections';
import { mask } from '../util/mask';
import { weakMemo } from '../util/memo';
import { planApplication } from './argocd/application';
import { planApplicationSet } from './argocd/application-set';
import { arrivesWithNulls, deploysNulls, destinationNameOf } from './argocd/sync';
import type { Origin } from './derived';
import { planHelmRelease } from './flux/helm-release';
import { planKustomization } from './flux/kustomization';
import { NotRendered, orReason, PIPE_CURE } from './not-rendered';
import type { DeclarationPlanner, PlanContext } from './references';
import { matchesIn, type Referent, type ResourceReference, resourcesIn } from './resources';
import { renderWithInputs } from './secrets';
import {
  withRender,
  type Rendering,
  type RenderContext,
  inputKey,
  lineage,
  type Output,
  type Renderable,
  type Site,
  type Target,
  withoutFiles,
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
  Application: { noun: 'application', plan: planApplication, identifiedBy: ['source', 'sources'] },
  ApplicationSet: { noun: 'application', plan: planApplicationSet, identifiedBy: ['generators', 'template'] },
  ResourceSet: { noun: 'application', plan: unsupported, identifiedBy: [] },
  HelmChart: { noun: 'release', plan: unsupported, identifiedBy: [] },
};

/** No sound repository comes near this, and a chart can declare itself with new values for ever. */
const MAX_NESTING = 64;

/** What it takes to read a declaration. */
export interface DeclarationContext extends Pick<RenderContext, 'sources' | 'settings' | 'fetched'> {
  /** Looks in the cluster that the declaration is applied to. */
  find(reference: ResourceReference): Referent;
  siteOf(declaration: Resource, destinationName: string | undefined): Site | undefined;
}

/** By a key that stays the same from one rendering to the next. */
export const declarationsIn = weakMemo((rendering: Rendering): ReadonlyMap<string, Origin> => {
  const kinds = mayDeclare(rendering.text) ? DECLARING_KINDS : [];
  const resources = kinds.flatMap((kind) => [...resourcesIn(rendering, kind).values()].flat()).filter(isDeclaration);
  const alike = groupBy(resources, ({ kind, namespace = '', name }) => `${kind} ${namespace}/${name}`);
  return new Map(
    [...alike].flatMap(([key, same]) =>
      same.map((resource, ordinal): [string, Origin] => [
        `${key} ${ordinal}`,
        { rendering, resource, value: resource.value },
      ]),
    ),
  );
});

/** Nothing for a declaration of what leads to it, as the root of a repository usually deploys the folder that it is in. */
export async function declare(
  parent: Output,
  [key, origin]: readonly [string, Origin],
  context: DeclarationContext,
): Promise<Target | undefined> {
  const { resource } = origin;
  const referents = new Map<string, Referent>();
  const find = (reference: ResourceReference): Promise<Origin | undefined> => {
    const referent = context.find(reference);
    referents.set(keyOfReference(reference), referent);
    return originOf(reference, referent, ({ rendering }) => Promise.resolve(rendering));
  };
  const site = context.siteOf(resource, await destinationNameOf(resource, find));
  const deploys = deployedBy(resource);
  const name = mask(resource.name, origin.rendering.secrets);
  const ancestors = lineage(parent.target).filter((one) => one.site?.cluster === site?.cluster);
  if (ancestors.some(({ declaration }) => declaration?.deploys === deploys && declaration.name === name))
    return undefined;

  const planned = await planOf(parent.target, origin, { ...context, find });
  const { contents, definedAt, inputs } = planned;
  const behind = await Promise.all(
    inputs.map(async (one) => (await one.rendering.trace([])).filesBehind(one.resource)),
  );
  const inputFiles = new Set([definedAt.file, ...behind.flat()]);

  /** Edits on trial may reach the declaration, or what it refers to, through any number of targets. */
  const planAgain = async (edited: RenderContext): Promise<Planned> => {
    const now = declarationsIn(await edited.afterEdits(parent)).get(key);
    if (!now) throw new NotRendered('it is no longer declared');
    const findAgain: PlanContext['find'] = (reference) =>
      originOf(reference, referents.get(keyOfReference(reference)), (holder) => edited.afterEdits(holder));
    return planOf(parent.target, now, { ...edited, find: findAgain });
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
  return {
    ...withRender(contents, render),
    id: `${parent.target.id} > ${key}`,
    noun: kindOf(resource).noun,
    manifest: definedAt.file,
    via: {
      folder: contents.folder ?? definedAt.file,
      valuesFiles: [],
      name: `${resource.kind} ${name}`,
      within: parent.target.via?.folder,
    },
    deployable: true,
    namespace: targetNamespaceOf(origin),
    site,
    declaration: {
      parent: parent.target,
      kind: resource.kind,
      name,
      definedAt,
      inputs: new Set(inputs.map((one) => inputKey(one.resource))),
      inputFiles,
      signature: signatureOf(
        [
          site,
          definedAt,
          [...inputFiles],
          origin.rendering.defaultNamespace,
          origin.rendering.unreadValues,
          planned.keepsNulls,
        ],
        inputs,
      ),
      deploys,
      keepsNulls: deploysNulls(resource),
    },
  };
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

function signatureOf(circumstances: readonly unknown[], inputs: readonly Origin[]): string {
  const data = inputs.map(({ value }) => value.toData());
  return createHash('sha256')
    .update(JSON.stringify([circumstances, data]))
    .digest('hex');
}

/** A declaration as it reads now. */
interface Planned extends Pick<PlanContext, 'definedAt' | 'keepsNulls'> {
  readonly contents: Renderable;
  /** The declaration, and the resources that it was found to refer to. */
  readonly inputs: readonly Origin[];
}

async function planOf(
  parent: Target,
  declaration: Origin,
  context: Pick<PlanContext, 'sources' | 'settings' | 'fetched' | 'find'>,
): Promise<Planned> {
  const { rendering, resource, value } = declaration;
  const definedAt = (await rendering.trace([])).definedAt({ resource, value: value.get('metadata', 'name') });
  const inputs = [declaration];
  const find: PlanContext['find'] = async (reference) => {
    const found = await context.find(reference);
    if (found) inputs.push(found);
    return found;
  };
  const namespace = resource.namespace ?? rendering.defaultNamespace;
  const keepsNulls = arrivesWithNulls(resource, parent);
  const contents = await orReason(() => {
    if (value.toData() === undefined) throw new NotRendered('it is a template', undefined, PIPE_CURE);
    if (nestsWithoutEnd(parent, resource)) throw new NotRendered('it deploys itself again and again');
    return kindOf(resource).plan(declaration, { ...context, definedAt, namespace, keepsNulls, find });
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
function nestsWithoutEnd(parent: Target, resource: Resource): boolean {
  const ancestors = lineage(parent).flatMap(({ declaration }) => declaration ?? []);
  const deploys = deployedBy(resource);
  return ancestors.length > MAX_NESTING || ancestors.filter((ancestor) => ancestor.deploys === deploys).length > 1;
}

function kindOf({ kind }: Resource): DeclaredKind {
  return DECLARED_KINDS[kind] ?? { noun: 'application', plan: unsupported, identifiedBy: [] };
}

function targetNamespaceOf({ rendering, resource, value }: Origin): string | undefined {
  const named = value.get('spec', 'targetNamespace').string ?? value.get('spec', 'destination', 'namespace').string;
  return named ?? (resource.kind === 'HelmRelease' ? (resource.namespace ?? rendering.defaultNamespace) : undefined);
}

function deployedBy(resource: Resource): string {
  return JSON.stringify([
    resource.kind,
    ...kindOf(resource).identifiedBy.map((key) => resource.value.get('spec', key).toData()),
  ]);
}
