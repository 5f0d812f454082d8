// The one place where a project's policies are found and read.
import { isCore, isPolicy, isPolicyKind, type Resource } from '../kubernetes/resource';
import type { compilePolicies, PolicySet } from '../policy';
import type { ProjectResource } from '../policy/kyverno/policy';
import { getOrCompute } from '../util/collections';
import type { Document } from '../yaml/document';
import type { Config } from './config/config';
import { definedBy, documentsWith, isBrokenImagePolicy } from './file-summary';
import type { Snapshot } from './files/files';
import { isInside } from './files/paths';
import { isFolder, walk } from './files/walk';
import type { ProjectContents } from './project-index';

export interface PolicySources {
  readonly root: string;
  readonly config: Config;
  readonly contents: Pick<ProjectContents, 'policyFiles' | 'dataFiles'>;
  /** Files or folders that the user named, besides those that the config lists. */
  readonly namedPaths: readonly string[];
  readonly snapshot: Snapshot;
}

/** A policy that could not be read, and so judges nothing. */
export interface BrokenPolicy {
  readonly file: string;
  /** A sentence without its full stop. */
  readonly why: string;
  /** The user asked for it by name, so no image should be verified without it. */
  readonly isListed: boolean;
}

export interface ProjectPolicies {
  readonly set: PolicySet;
  readonly broken: readonly BrokenPolicy[];
  readonly snapshot: Snapshot;
}

/** `compile` is passed in because its code is large, and is loaded only for a project that needs it. */
export function loadPolicies(sources: PolicySources, compile: typeof compilePolicies): ProjectPolicies {
  const { root, config, contents, namedPaths, snapshot } = sources;
  const listedFiles = new Set([...config.policies, ...namedPaths].flatMap((listed) => filesAt(listed, snapshot)));
  const discovered = config.discoverPolicies ? contents.policyFiles.filter((file) => !listedFiles.has(file)) : [];

  const policies: ProjectResource[] = [];
  const broken: BrokenPolicy[] = [];
  for (const file of [...discovered, ...listedFiles]) {
    const isListed = listedFiles.has(file);
    const text = snapshot.text(file);
    const documents = documentsWith(text ?? '', isPolicyKind);
    for (const resource of definedBy(documents).filter(isPolicy)) policies.push({ file, resource });
    const isBroken = (document: Document): boolean =>
      isListed ? document.problem !== undefined && !document.templated : isBrokenImagePolicy(document);
    const why = text === undefined ? 'It cannot be read' : documents.find(isBroken)?.problem?.message;
    if (why) broken.push({ file, why, isListed });
  }

  const dataFiles = [...contents.dataFiles, ...[...listedFiles].filter((file) => !isInside(root, file))];
  const found = new Map<string, Resource[]>();
  const find = (kind: string, name: string): Resource[] =>
    getOrCompute(found, `${kind} ${name}`, () =>
      dataFiles.flatMap((file) => named(snapshot.text(file) ?? '', kind, name)),
    );
  const set = compile(policies, { find, hasTrustedRoot: config.images.trustedRoot !== undefined });
  return { set, broken, snapshot };
}

function filesAt(listed: string, snapshot: Snapshot): string[] {
  return snapshot.observe('manifests', listed, () => {
    if (!isFolder(listed)) return [listed];
    return [...walk(listed, { root: listed, skip: () => false })].flatMap(({ files }) => files);
  });
}

function named(text: string, kind: string, name: string): Resource[] {
  const resources = text.includes(name) ? definedBy(documentsWith(text, (candidate) => candidate === kind)) : [];
  return resources.filter((resource) => isCore(resource, kind) && resource.name === name);
}
