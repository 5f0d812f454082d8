// The targets that the resources of Flux and Argo CD declare. Each is found in the output of another target.
import type { Location, Via } from '../findings/finding';
import { DECLARING_KINDS, isDeclaration, mayDeclare } from '../kubernetes/declaration';
import type { Resource } from '../kubernetes/resource';
import { getOrCompute, groupBy } from '../util/collections';
import { mask } from '../util/mask';
import { namespaceCreatedFor, planApplication } from './argocd/application';
import { planApplicationSet } from './argocd/application-set';
import type { Origin } from './derived';
import { planHelmRelease } from './flux/helm-release';
import { planKustomization } from './flux/kustomization';
import { NotRendered, orReason, PIPE_CURE } from './not-rendered';
import { type DeclarationPlanner, findResource, type PlanContext, resourcesIn, textsAt } from './references';
import { buildWithInputs } from './secrets';
import type { Sources } from './sources';
import {
  type Build,
  type BuildContext,
  type Declaration,
  inputKey,
  lineage,
  type Renderable,
  type Target,
  type UnrenderedReading,
  withoutFiles,
} from './target';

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
const MAX_NESTING = 40;
const ARGO_GROUP = 'argoproj.io';

/** Rejects with `NotRendered` if the parent does not build. */
export async function declaredBy(parent: Target, context: BuildContext): Promise<Target[]> {
  const build = await context.build(parent);
  if (!mayDeclare(build.text)) return [];
  const ancestors = lineage(parent).filter((target) => target instanceof DeclaredTarget);
  const targets = await Promise.all(
    Array.from(declarationsIn(build), ([key, origin]) => DeclaredTarget.create(parent, key, origin, context)),
  );
  // The root of a repository usually deploys the folder that it is in.
  return targets.filter((target) => !ancestors.some((ancestor) => ancestor.isSameAs(target)));
}

const declarationsByBuild = new WeakMap<Build, ReadonlyMap<string, Origin>>();

/** By a key that stays the same from one build to the next. */
function declarationsIn(build: Build): ReadonlyMap<string, Origin> {
  return getOrCompute(declarationsByBuild, build, () => {
    const resources = DECLARING_KINDS.flatMap((kind) => [...resourcesIn(build, kind).values()].flat()).filter(
      isDeclaration,
    );
    const alike = groupBy(resources, ({ kind, namespace = '', name }) => `${kind} ${namespace}/${name}`);
    return new Map(
      [...alike].flatMap(([key, same]) =>
        same.map((resource, ordinal): [string, Origin] => [
          `${key} ${ordinal}`,
          { build, resource, value: resource.value },
        ]),
      ),
    );
  });
}

/** A declaration as it reads now. */
interface Planned {
  readonly contents: Renderable;
  readonly home: Location;
  /** The declaration, and the resources that it was found to refer to. */
  readonly inputs: readonly Origin[];
}

async function planOf(parent: Target, declaration: Origin, context: BuildContext): Promise<Planned> {
  const { build, resource, value } = declaration;
  const home = (await build.trace([])).home({ resource, value: value.get('metadata', 'name') });
  const inputs = [declaration];
  const find: PlanContext['find'] = async (reference) => {
    const found = await findResource(reference, parent, context);
    if (found) inputs.push(found);
    return found;
  };
  const namespace = resource.namespace ?? build.defaultNamespace;
  const contents = await orReason(() => {
    if (value.toData() === undefined) throw new NotRendered('it is a template', undefined, PIPE_CURE);
    if (nestsWithoutEnd(parent, resource)) throw new NotRendered('it deploys itself again and again');
    return kindOf(resource).plan(declaration, {
      ...context,
      home,
      namespace,
      keepsNulls: arrivesWithNulls(resource, parent),
      find,
    });
  });
  return {
    home,
    inputs,
    contents: contents instanceof NotRendered ? withoutFiles(() => Promise.reject(contents)) : contents,
  };
}

/** Where nothing is seen to deploy it, Flux's own kinds are taken to come through Flux, and others through `kubectl apply`. */
function arrivesWithNulls({ group, value }: Resource, { declaration }: Target): boolean {
  if (!declaration) return group !== ARGO_GROUP;
  const own = value.get('metadata', 'annotations', 'argocd.argoproj.io/sync-options').string?.split(/\s*,\s*/) ?? [];
  return declaration.keepsNulls || (declaration.kind === 'Application' && own.some(isWholeObjectOption));
}

/** Flux applies on the server's side. Argo CD does so only when told to, and an ApplicationSet's templating drops nulls. */
function deploysNulls({ group, kind, value }: Resource): boolean {
  if (group !== ARGO_GROUP) return true;
  return kind === 'Application' && textsAt(value, 'spec', 'syncPolicy', 'syncOptions').some(isWholeObjectOption);
}

function isWholeObjectOption(option: string): boolean {
  return option === 'ServerSideApply=true' || option === 'Replace=true';
}

/** As when a Kustomization gives a prefix to the names in its own folder, and so is a new one each time. */
function nestsWithoutEnd(parent: Target, resource: Resource): boolean {
  const ancestors = lineage(parent).filter((target) => target instanceof DeclaredTarget);
  const deploys = deployedBy(resource);
  return ancestors.length > MAX_NESTING || ancestors.filter((ancestor) => ancestor.deploys === deploys).length > 1;
}

function kindOf({ kind }: Resource): DeclaredKind {
  return DECLARED_KINDS[kind] ?? { noun: 'application', plan: unsupported, identifiedBy: [] };
}

function targetNamespaceOf({ build, resource, value }: Origin): string | undefined {
  const named = value.get('spec', 'targetNamespace').string ?? value.get('spec', 'destination', 'namespace').string;
  return named ?? (resource.kind === 'HelmRelease' ? (resource.namespace ?? build.defaultNamespace) : undefined);
}

function deployedBy(resource: Resource): string {
  return JSON.stringify([
    resource.kind,
    ...kindOf(resource).identifiedBy.map((key) => resource.value.get('spec', key).toData()),
  ]);
}

class DeclaredTarget implements Target {
  readonly id: string;
  readonly noun: Target['noun'];
  readonly manifest: string;
  readonly via: Via;
  readonly deployable = true;
  readonly deploys: string;
  /** The declaration has it as it may be shown. */
  private readonly name: string;

  private constructor(
    readonly declaration: Declaration,
    private readonly key: string,
    resource: Resource,
    /** As of when it was found. A build reads the declaration again. */
    private readonly contents: Renderable,
    readonly namespace: string | undefined,
  ) {
    const { parent, kind, name, home } = declaration;
    this.id = `${parent.id} > ${key}`;
    this.noun = kindOf(resource).noun;
    this.manifest = home.file;
    this.via = {
      folder: contents.folder ?? home.file,
      valuesFiles: [],
      name: `${kind} ${name}`,
      within: parent.via?.folder,
    };
    this.deploys = deployedBy(resource);
    this.name = resource.name;
  }

  static async create(parent: Target, key: string, origin: Origin, context: BuildContext): Promise<DeclaredTarget> {
    const { contents, home, inputs } = await planOf(parent, origin, context);
    const files = await Promise.all(
      inputs.map(async ({ build, resource }) => (await build.trace([])).filesBehind(resource)),
    );
    const { kind, name, value } = origin.resource;
    const declaration = {
      parent,
      kind,
      name: mask(name, origin.build.secrets),
      home,
      inputs: new Set(inputs.map(({ resource }) => inputKey(resource))),
      inputFiles: new Set([home.file, ...files.flat()]),
      keepsNulls: deploysNulls(origin.resource),
      createsNamespace: namespaceCreatedFor(value.get('spec')),
    };
    return new DeclaredTarget(declaration, key, origin.resource, contents, targetNamespaceOf(origin));
  }

  isSameAs(other: DeclaredTarget): boolean {
    return this.deploys === other.deploys && this.name === other.name;
  }

  get misplacedFiles(): readonly string[] | undefined {
    return this.contents.misplacedFiles;
  }

  includes(file: string): boolean {
    return this.contents.includes(file);
  }

  files(): readonly string[] {
    return this.contents.files();
  }

  unrendered(file: string, sources: Sources): UnrenderedReading {
    return this.contents.unrendered(file, sources);
  }

  async build(context: BuildContext): Promise<Build> {
    const { parent } = this.declaration;
    const origin = declarationsIn(await context.build(parent)).get(this.key);
    if (!origin) throw new NotRendered('it is no longer declared');
    const { contents, inputs } = await planOf(parent, origin, context);
    return buildWithInputs(contents, inputs, context);
  }
}
