// The one place where a project's policies are found and read.
import path from 'node:path';
import { intendedPolicyKind, isPolicy } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { compilePolicies, PolicySet } from '../policy';
import type { ProjectResource } from '../policy/source';
import { getOrCompute, groupBy, uniqueBy } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import type { Document } from '../yaml/document';
import type { ClusterSnapshot } from './cluster/snapshot';
import type { Config } from './config/config';
import { definedBy, documentsWith, isBrokenPolicy, mentioning, policyDocumentsIn } from './file-summary';
import { isInside } from './files/paths';
import type { TrackedReads } from './files/tracked-reads';
import { isFolder } from './files/tree';
import { walk } from './files/walk';
import type { ProjectContents } from './project-index';
import { contentsOfSecret, secretsOf } from './secrets';

export interface PolicySources {
  readonly root: string;
  readonly config: Config;
  readonly contents: Pick<ProjectContents, 'policyFiles' | 'filesByKind'>;
  readonly renderings: readonly PolicyRendering[];
  readonly cluster?: ClusterSnapshot;
  /** Files or folders that the user named, besides those that the config lists. */
  readonly namedPaths: readonly string[];
  readonly reads: TrackedReads;
  /** Those of an earlier result. A file that has not changed since is not parsed again. */
  readonly earlierFiles?: ProjectPolicies['files'];
}

/** What a target that has policies puts out. */
export interface PolicyRendering {
  /** The target's kustomization, `Chart.yaml` or declaration. */
  readonly manifest: string;
  readonly includes: (file: string) => boolean;
  readonly policies: readonly ProjectResource[];
  readonly resourcesOf: (kind: string) => readonly Resource[];
  readonly secrets?: Secrets;
  /** Why it was not rendered, as a sentence without its full stop. */
  readonly failure?: string;
}

/** The policies there are a test's, and no cluster's. */
const TEST_FOLDERS = new Set(['.kyverno-test', '.chainsaw-test', 'testdata']);

/** A policy that could not be read, and so judges nothing. */
export interface BrokenPolicy {
  readonly file: string;
  /** A sentence without its full stop. */
  readonly why: string;
  /** The user asked for it by name, so nothing should be judged without it. */
  readonly isListed: boolean;
  /** Its text is sound, but its chart or overlay was not rendered. */
  readonly isUnrendered?: boolean;
}

export interface ProjectPolicies {
  readonly set: PolicySet;
  readonly broken: readonly BrokenPolicy[];
  readonly reads: TrackedReads;
  readonly files: ReadonlyMap<string, PolicyFile>;
  /** What their messages may quote of Secrets. */
  readonly secrets: Secrets;
}

interface PolicyFile {
  readonly text: string;
  readonly documents: readonly Document[];
  readonly resources: readonly Resource[];
}

/** `compile` is passed in because its code is large, and is loaded only for a project that needs it. */
export function loadPolicies(sources: PolicySources, compile: typeof compilePolicies): ProjectPolicies {
  const { root, config, contents, cluster, namedPaths, reads, earlierFiles } = sources;
  const listedFiles = new Set([...config.policies, ...namedPaths].flatMap((listed) => filesAt(listed, reads)));
  const isDiscovered = (file: string): boolean => config.discoverPolicies && !isInTestFolder(root, file);
  const renderings = sources.renderings.filter(
    ({ manifest, includes }) => isDiscovered(manifest) || [...listedFiles].some(includes),
  );
  const isRendered = (file: string): boolean => renderings.some(({ includes, failure }) => !failure && includes(file));
  const discovered = contents.policyFiles.filter((file) => isDiscovered(file) && !listedFiles.has(file));

  // Overlays on one base render the same policy many times.
  const policies = uniqueBy(
    renderings.flatMap((one) => one.policies),
    ({ resource }) => JSON.stringify(resource.value.toData()),
  );
  const broken = renderings.flatMap(({ manifest: file, failure: why }): BrokenPolicy[] =>
    why === undefined ? [] : [{ file, why, isListed: false, isUnrendered: true }],
  );

  const files = new Map<string, PolicyFile>();
  for (const file of [...discovered, ...listedFiles].filter((one) => !isRendered(one))) {
    const isListed = listedFiles.has(file);
    const text = reads.text(file);
    const { documents, resources } = getOrCompute(files, file, () => parsed(text ?? '', earlierFiles?.get(file)));
    for (const resource of resources) policies.push({ file, resource });
    const isBroken = (document: Document): boolean =>
      isListed ? document.problem !== undefined && !document.templated : isBrokenPolicy(document);
    const why =
      text === undefined
        ? 'It cannot be read'
        : (documents.find(isBroken)?.problem?.message ?? (isListed ? misspeltKindIn(text) : undefined));
    if (why) broken.push({ file, why, isListed });
  }

  if (cluster) {
    const own = policies.map(({ resource }) => resource);
    for (const resource of notAmong(own, cluster.resources.filter(isPolicy)))
      policies.push({ file: cluster.file, resource });
  }

  const outside = [...listedFiles].filter((file) => !isInside(root, file));
  const found = new Map<string, Resource[]>();
  const find = (kind: string, name?: string): Resource[] =>
    getOrCompute(found, `${kind} ${name}`, () => {
      const holders = [...(contents.filesByKind.get(kind) ?? []), ...outside].filter((file) => !isRendered(file));
      const written = holders.flatMap((file) => mentioning(reads.text(file) ?? '', kind, name ?? ''));
      const all = [...renderings.flatMap((one) => one.resourcesOf(kind)), ...written];
      const fits = (resource: Resource): boolean =>
        resource.kind === kind && (name === undefined || resource.name === name);
      const own = all.filter(fits);
      return [...own, ...notAmong(own, cluster?.resources.filter(fits) ?? [])];
    });

  const { keys, trustedRoot } = config.images;
  const set = compile(policies, { find, keys, trustedRoot: trustedRoot && (reads.text(trustedRoot) ?? '') });
  const secrets = joinSecrets([...renderings.map((one) => one.secrets), secretsReadBy(policies, find)]);
  return { set, broken, reads, files, secrets };
}

/** A policy can read a Secret through an expression or as its parameters, and may compute the name. */
function secretsReadBy(policies: readonly ProjectResource[], find: (kind: string) => Resource[]): Secrets {
  const readsSecrets = ({ resource }: ProjectResource): boolean =>
    resource.value.get('spec', 'paramKind', 'kind').string === 'Secret' ||
    /resource\.Get\([^)]*secrets/.test(resource.document.text);
  return policies.some(readsSecrets) ? secretsOf(find('Secret').flatMap(contentsOfSecret)) : [];
}

function parsed(text: string, earlier: PolicyFile | undefined): PolicyFile {
  if (earlier?.text === text) return earlier;
  const documents = policyDocumentsIn(text, earlier?.documents);
  return { text, documents, resources: definedBy(documents).filter(isPolicy) };
}

/** A policy that the user lists is meant to judge, so one that is not recognised must not pass unnoticed. */
function misspeltKindIn(text: string): string | undefined {
  for (const resource of definedBy(documentsWith(text, (kind) => intendedPolicyKind(kind) !== undefined))) {
    const kind = intendedPolicyKind(resource.kind);
    if (kind && isPolicy({ ...resource, kind })) return `Its kind is ${resource.kind}, where ${kind} may be meant`;
  }
  return undefined;
}

/** The project's own definition wins over the cluster's, since it is what will be applied. */
function notAmong(own: readonly Resource[], ofCluster: readonly Resource[]): Resource[] {
  const keyOf = ({ group, kind, name }: Resource): string => `${group} ${kind} ${name}`;
  const byKey = groupBy(own, keyOf);
  return ofCluster.filter(
    (resource) =>
      !byKey
        .get(keyOf(resource))
        ?.some(({ namespace }) => !namespace || !resource.namespace || namespace === resource.namespace),
  );
}

function filesAt(listed: string, reads: TrackedReads): string[] {
  return reads.observe('manifests', listed, () => {
    if (!isFolder(reads.files, listed)) return [listed];
    return [...walk(reads.files, listed, { root: listed, skip: () => false })].flatMap(({ files }) => files);
  });
}

export function isInTestFolder(root: string, file: string): boolean {
  return path
    .relative(root, file)
    .split(path.sep)
    .some((name) => TEST_FOLDERS.has(name));
}
