// Which policies a cluster has: those that it deploys, those that the user lists, and those of its snapshot.
import path from 'node:path';
import type { LocatedPolicy, Output } from '../deploy/target';
import { intendedPolicyKind, isPolicy } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { ClusterSnapshot } from '../project/cluster/snapshot';
import type { Config } from '../project/config/config';
import { definedBy, documentsWith, isBrokenPolicy } from '../project/file-summary';
import type { TrackedReads } from '../project/files/tracked-reads';
import { isFolder } from '../project/files/tree';
import { walk } from '../project/files/walk';
import type { ProjectContents } from '../project/project-index';
import { groupBy, uniqueBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import type { Document } from '../yaml/document';
import { contentOf } from './deployment';

/** What is there is a test's, and no cluster's. */
const TEST_FOLDERS = new Set(['.kyverno-test', '.chainsaw-test', 'testdata']);

/** A name may raise a doubt about what was not rendered. It never removes one. */
const NAMED_FOR_POLICIES = /(?<![a-z])policies(?![a-z])/i;

/** A policy that could not be read, and so judges nothing. */
export interface BrokenPolicy {
  readonly file: string;
  /** A sentence without its full stop. */
  readonly why: string;
  /** The user asked for it by name, so nothing should be judged without it. */
  readonly isListed: boolean;
  /** Its text may be sound, but its chart or overlay was not rendered. */
  readonly isUnrendered?: boolean;
}

export interface FoundPolicies {
  readonly policies: readonly LocatedPolicy[];
  /** Those of them that are the snapshot's or are listed, and so may be in no file that is checked. */
  readonly fromOutside: readonly LocatedPolicy[];
  readonly broken: readonly BrokenPolicy[];
  /** The listed files. What they hold besides policies counts too. */
  readonly listed: readonly string[];
  /** The policies that it has in several versions. */
  readonly conflicts: readonly string[];
}

export interface PolicySearch {
  readonly root: string;
  readonly config: Config;
  /** Files or folders that the user named, besides those that the config lists. */
  readonly namedPaths: readonly string[];
  readonly contents: ProjectContents;
  readonly outputs: readonly Output[];
  readonly getsAsWritten: (file: string) => boolean;
  readonly snapshot?: ClusterSnapshot;
  readonly reads: TrackedReads;
  /** The documents of a file that may be policies. */
  readonly documentsOf: (file: string, text: string) => readonly Document[];
}

export function findPolicies(search: PolicySearch): FoundPolicies {
  const { root, config, contents, snapshot, reads } = search;
  const listed = new Set([...config.policies, ...search.namedPaths].flatMap((one) => filesAt(one, reads)));
  const isDiscovered = (file: string): boolean => config.discoverPolicies && !isInTestFolder(root, file);
  const outputs = search.outputs.filter(
    ({ target }) => isDiscovered(target.manifest) || target.files().some((file) => listed.has(file)),
  );
  const rendered = new Set(outputs.flatMap(({ target, rendering }) => (rendering ? target.files() : [])));
  const discovered = contents.policyFiles.filter((file) => isDiscovered(file) && search.getsAsWritten(file));

  const sources = new Set(contents.policySources);
  const broken = outputs.flatMap((output) => whyMissing(output, sources) ?? []);
  // Overlays on one base render the same policy many times.
  const policies = uniqueBy(
    outputs.flatMap((output) => output.policies),
    ({ resource }) => dataOf(resource),
  );
  for (const file of new Set([...discovered, ...[...listed].filter((one) => !rendered.has(one))])) {
    const isListed = listed.has(file);
    const text = reads.text(file);
    const documents = search.documentsOf(file, text ?? '');
    for (const resource of policiesAmong(documents)) policies.push({ file, resource });
    const isBroken = (document: Document): boolean =>
      isListed ? document.problem !== undefined && !document.templated : isBrokenPolicy(document);
    const why =
      text === undefined
        ? 'It cannot be read'
        : (documents.find(isBroken)?.problem?.message ?? (isListed ? misspeltKindIn(text) : undefined));
    if (why) broken.push({ file, why, isListed });
  }
  const ofSnapshot = notAmong(
    policies.map(({ resource }) => resource),
    snapshot?.resources.filter(isPolicy) ?? [],
  );
  const all = [
    ...policies,
    ...ofSnapshot.map((resource) => ({ file: snapshot?.file ?? '', resource, isStored: true })),
  ];
  const fromOutside = all.filter(
    (one: LocatedPolicy) => !one.places && (listed.has(one.file) || one.file === snapshot?.file),
  );
  return { ...strictestOf(all), fromOutside, broken, listed: [...listed] };
}

const dataOf = weakMemo((resource: Resource): string => JSON.stringify(resource.value.toData()));
const policiesAmong = weakMemo((documents: readonly Document[]): Resource[] => definedBy(documents).filter(isPolicy));

/** Every version of a policy applies. Of an exception that is there in several, nobody knows which does, so none excuses. */
function strictestOf(all: readonly LocatedPolicy[]): Pick<FoundPolicies, 'policies' | 'conflicts'> {
  const versions = groupBy(all, ({ resource: { group, kind, namespace, name } }) =>
    [group, kind, namespace, name].join(),
  );
  const differing = [...versions.values()].filter(
    (same) => same.length > 1 && new Set(same.map(({ resource }) => contentOf(resource))).size > 1,
  );
  const doubtful = new Set(differing.flat().filter(({ resource }) => resource.kind === 'PolicyException'));
  return {
    policies: all.filter((policy) => !doubtful.has(policy)),
    conflicts: differing.map(([{ resource }]) => `${resource.kind} ${resource.name}`),
  };
}

/** For a target that was not rendered, and has a policy among its files or that word in its name. */
function whyMissing({ target, error, remotes }: Output, policySources: ReadonlySet<string>): BrokenPolicy | undefined {
  if (!error) return undefined;
  const charts = remotes.map((remote) => (remote.type === 'chart' ? remote.name : ''));
  const names = [target.declaration?.name ?? '', path.basename(target.folder ?? ''), ...charts];
  if (!names.some((name) => NAMED_FOR_POLICIES.test(name)) && !target.files().some((file) => policySources.has(file)))
    return undefined;
  const why = `The ${target.noun} was not rendered, because ${error.message}`;
  return { file: target.manifest, why, isListed: false, isUnrendered: true };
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
export function notAmong(own: readonly Resource[], ofCluster: readonly Resource[]): Resource[] {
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
