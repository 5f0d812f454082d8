// Gathers all that a cluster's verdicts depend on, from everything that it gets.
import { isDeepStrictEqual } from 'node:util';
import type { LocatedPolicy, Rendering } from '../deploy/target';
import type { Environment } from '../engine/environment';
import {
  BINDING_KINDS,
  type ConstraintGrants,
  grantsIn,
  mayGrant,
  mentionsConstraints,
} from '../kubernetes/openshift/grants';
import { operatorFactsIn } from '../kubernetes/operators/facts';
import { policyKindsOf } from '../kubernetes/policy-kinds';
import { isWrapperKind } from '../kubernetes/resource';
import type { PolicyCode } from '../policy';
import type { RegoBuilds } from '../policy/gatekeeper/rego/program';
import type { ClusterSnapshot } from '../project/cluster/snapshot';
import { definedBy, documentsWith } from '../project/file-summary';
import { isInside } from '../project/files/paths';
import { getOrCompute, groupBy } from '../util/collections';
import { joinSecrets, type Secrets } from '../util/mask';
import { weakMemo } from '../util/memo';
import { readDocuments } from '../yaml/document';
import { mayHold, normalizeBreaks, split } from '../yaml/split';
import type { Overrides } from './clusters';
import type { Deployment } from './deployment';
import { gatherObjects } from './objects';
import { findPolicies, type FoundPolicies, type PolicySearch } from './policies';
import { compileFrom, isWhole, type PolicyInputs, readableBy, secretsReadBy } from './policy-inputs';

/** It never changes. Clusters that have the same facts share one. */
export interface ClusterFacts {
  readonly environment: Environment;
  /** What its policies were compiled from. Absent where the project has none. */
  readonly policyInputs?: PolicyInputs;
  readonly configFile?: string;
  readonly snapshot?: ClusterSnapshot;
  readonly policies: FoundPolicies;
  /** What the policies' messages may quote of Secrets. */
  readonly secrets: Secrets;
  /** Plain data that is equal for equal facts. */
  readonly signature: unknown;
}

export interface FactSources extends Omit<PolicySearch, 'contents' | 'outputs' | 'getsAsWritten' | 'snapshot'> {
  readonly deployment: Deployment;
  readonly overrides: Overrides;
  /** That of the engines which the project is seen to need so far. */
  readonly code?: PolicyCode;
  readonly regoBuilds: RegoBuilds;
  /** Facts that were gathered before, or for other clusters. */
  readonly known: readonly ClusterFacts[];
}

let lastId = 0;

export function gatherFacts(name: string | undefined, sources: FactSources): ClusterFacts {
  const { deployment, config, overrides, reads, code, regoBuilds } = sources;
  const { clusters, contents } = deployment;
  const outputs = deployment.outputsIn(name);
  const getsAsWritten = (file: string): boolean => deployment.getsAsWritten(name, file);
  const snapshot = clusters.snapshotFor(config);
  const policies = findPolicies({ ...sources, contents, outputs, getsAsWritten, snapshot });
  const isLoaded = ({ resource }: LocatedPolicy): boolean =>
    code?.engines.some((engine) => engine === policyKindsOf(resource)?.engine) === true;
  const isReady = policies.policies.every(isLoaded);

  const renderings = outputs.flatMap(({ rendering }) => rendering ?? []);
  const writtenIn = (files: readonly string[]): string[] => files.map((file) => reads.text(file) ?? '');
  const documentsOfKind = (kind: string): string[] => {
    const files = new Set([
      ...(contents.filesByKind.get(kind) ?? []).filter(getsAsWritten),
      ...policies.listed.filter((file) => !isInside(sources.root, file)),
    ]);
    return [
      ...renderings.flatMap((rendering) => renderedDocuments(rendering, kind)),
      ...writtenIn([...files]).flatMap((text) => documentsIn(text, kind)),
    ];
  };
  const granting = [
    ...renderings.filter(grantsConstraints).map(({ text }) => text),
    ...writtenIn(contents.constraintFiles.filter(getsAsWritten)),
  ];
  const written = contents.namespaces.filter(({ file = '' }) => getsAsWritten(file));
  const { flags, setting, defaultNamespace, onlyNamespaces } = overrides;
  const plain = {
    flags,
    setting,
    defaultNamespace,
    onlyNamespaces,
    clusterVersion: overrides.clusterVersion ?? config.cluster.version ?? snapshot?.serverVersion,
    platform: config.cluster.platform ?? snapshot?.platform,
    clusterNamespaces: snapshot?.namespaces,
    config: config.podSecurity,
    kinds: config.kinds,
    namespaces: groupBy(
      [...outputs.flatMap(({ namespaces }) => namespaces), ...written],
      (namespace) => namespace.name,
    ),
    grants: grantsOf(granting, documentsOfKind),
    objects: gatherObjects({
      root: sources.root,
      written: [...contents.objects].filter(([file]) => getsAsWritten(file)),
      outputs,
      snapshot,
      defaultNamespace,
    }),
    recorded: snapshot?.recorded,
    operatorFacts: operatorFactsIn(documentsOfKind),
    pendingPolicies: isReady ? undefined : policies.policies.map(({ resource: { kind, name } }) => ({ kind, name })),
  };
  const { keys, trustedRoot } = config.images;
  const usable = isReady ? code : undefined;
  const policyInputs = usable && {
    engines: usable.engines,
    policies: policies.policies,
    readable: readableBy(policies.policies, documentsOfKind),
    ofSnapshot: snapshot?.resources.filter(isWhole) ?? [],
    recorded: snapshot?.recorded,
    keys,
    ignoredImages: config.images.ignore,
    regoBuilds,
    trustedRoot: trustedRoot && (reads.text(trustedRoot) ?? ''),
  };

  const described = policies.policies.map(({ file, resource, places }) => [
    file,
    resource.document.start,
    resource.document.text,
    places,
  ]);
  const ofPolicies = policyInputs && [
    described,
    usable.engines,
    policyInputs.readable,
    keys,
    config.images.ignore,
    policyInputs.trustedRoot,
    regoBuilds,
  ];
  const signature = [
    config.file,
    config.text,
    plain,
    snapshot && [snapshot.file, reads.text(snapshot.file)],
    policies.broken,
    ofPolicies,
  ];
  const same = sources.known.find((facts) => isDeepStrictEqual(facts.signature, signature));
  if (same) return same;

  const environment = { id: ++lastId, ...plain, policies: policyInputs && compileFrom(policyInputs, usable) };
  const ofOutputs = outputs.flatMap(({ rendering, policies: own }) => (own.length > 0 ? [rendering?.secrets] : []));
  const secrets = joinSecrets([...ofOutputs, policyInputs && secretsReadBy(policyInputs)]);
  return { environment, policyInputs, configFile: config.file, snapshot, policies, secrets, signature };
}

export type FixOverrides = Pick<Environment, 'flags' | 'onlyNamespaces' | 'runAsUser'>;

/** The same with other overrides, for a fix that is to aim at something other than what is reported. */
export function overridden(environment: Environment, overrides: FixOverrides): Environment {
  return { ...environment, ...overrides, flags: { ...environment.flags, ...overrides.flags }, id: ++lastId };
}

/** The texts of the documents that may hold a kind. They are parsed only once something asks for one by its name. */
function documentsIn(text: string, kind: string): string[] {
  const sections = text.includes(kind) ? split(normalizeBreaks(text)) : [];
  const texts = sections.map(({ start, end }) => text.slice(start, end));
  return texts.filter((one) => one.includes(kind) && mayHold(one, (other) => other === kind || isWrapperKind(other)));
}

const documentsByKind = weakMemo<Rendering, Map<string, readonly string[]>>(() => new Map());
const grantsConstraints = weakMemo(({ text }: Rendering) => mentionsConstraints(text));

function renderedDocuments(rendering: Rendering, kind: string): readonly string[] {
  return getOrCompute(documentsByKind(rendering), kind, () => documentsIn(rendering.text, kind));
}

/** Who may use which of OpenShift's constraints. `granting` are the texts that name one. */
function grantsOf(granting: readonly string[], documentsOfKind: (kind: string) => string[]): ConstraintGrants {
  const named = granting.flatMap((text) => definedBy(documentsWith(text, mayGrant)));
  // The binding to a role may be in a file that has no word of OpenShift in it.
  const roleNames = [...new Set(grantsIn(named).roles.map(({ role }) => role.replace(/^\w+ /, '')))];
  const texts = roleNames.length > 0 ? [...new Set(BINDING_KINDS.flatMap(documentsOfKind))] : [];
  const bindings = texts.filter((text) => roleNames.some((role) => text.includes(role)));
  return grantsIn([...named, ...bindings.flatMap((text) => definedBy(readDocuments(text)))]);
}
