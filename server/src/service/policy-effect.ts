// What one policy, as it is written in a file, does to the workloads of its project.
import { contentOf } from '../cluster/deployment';
import type { ClusterFacts } from '../cluster/facts';
import type { LocatedPolicy } from '../deploy/target';
import {
  isNamespacedPolicy,
  isPolicy,
  mentionsPolicies,
  POLICY_KINDS,
  policyKindsOf,
} from '../kubernetes/policy-kinds';
import { type Resource, resourcesOf } from '../kubernetes/resource';
import { policyDocumentsIn } from '../project/file-summary';
import { getOrCompute } from '../util/collections';
import type { Span } from '../yaml/span';
import type { WorkspaceStanding } from './overview';
import { labelOfPolicy, type PolicyOutcome } from './overview-entry';
import type { WorkloadStanding } from './standing';
import type { Workspace } from './workspace';

export const GRAVEST_RESULTS_FIRST = ['enforce', 'assumed', 'audit', 'unknown'] as const;

/** They judge nothing by themselves. */
const ACCESSORIES: readonly unknown[] = [
  POLICY_KINDS.exception,
  POLICY_KINDS.celException,
  POLICY_KINDS.admissionBinding,
  POLICY_KINDS.mutatingAdmissionBinding,
  POLICY_KINDS.gatekeeperTemplate,
  POLICY_KINDS.gatekeeperConfig,
  POLICY_KINDS.gatekeeperExpansion,
];

export interface AffectedWorkload extends Omit<PolicyOutcome, 'policy'> {
  readonly workload: WorkloadStanding;
}

export interface PolicyEffect {
  /** Set if it judges no workload. */
  readonly whyNone?: 'broken' | 'mistaken' | 'not-rendered' | 'not-evaluated' | 'no-workloads' | 'not-in-force';
  /** How many workloads its clusters have. Each rendering counts, as in `podmit namespaces`. */
  readonly total: number;
  /** Each with its gravest result. */
  readonly affected: readonly AffectedWorkload[];
  /** How many charts, overlays and files may have further workloads, and were not rendered or not read. */
  readonly unchecked: number;
  /** A cluster has another version of it too, and what the two do is not told apart. */
  readonly hasRival: boolean;
}

/** A text that names no group of policies is not parsed. */
export function policiesIn(text: string): Resource[] {
  const resources = mentionsPolicies(text) ? policyDocumentsIn(text).flatMap(resourcesOf) : [];
  return resources.filter((resource) => isPolicy(resource) && !ACCESSORIES.includes(policyKindsOf(resource)));
}

/** All that the policies of these files may judge. */
export async function filesJudgedBy(workspace: Workspace, policyFiles: readonly string[]): Promise<string[]> {
  await workspace.index(policyFiles);
  const manifests = [...workspace.byProject(policyFiles).keys()].flatMap(({ index }) => index.manifests);
  return [...new Set([...policyFiles, ...manifests])];
}

export function effectOf(
  workspace: Workspace,
  policy: Pick<LocatedPolicy, 'file' | 'resource'>,
  { namespaces, outcomeOf }: WorkspaceStanding,
): PolicyEffect {
  const project = workspace.projectOf(policy.file);
  const isInProject = ({ file }: { readonly file: string }): boolean => workspace.projectOf(file) === project;
  const workloads = namespaces.flatMap((namespace) => namespace.workloads).filter(isInProject);
  const parts = namespaces.flatMap((namespace) => namespace.parts).filter(isInProject);
  const owners = project.admissions?.placementsOf(policy.file).filter(({ target }) => target.includes(policy.file));
  const deploying = new Set(owners?.map(({ facts }) => facts));

  const versions = new Map<ClusterFacts, readonly Resource[]>();
  const affected: AffectedWorkload[] = [];
  let total = 0;
  for (const workload of workloads) {
    const { facts, policies } = outcomeOf(workload);
    const inForce = facts ? getOrCompute(versions, facts, () => versionsOf(policy, facts, deploying.has(facts))) : [];
    if (inForce.length > 0) total++;
    const labels = inForce.filter((version) => reaches(version, workload)).map(labelOfPolicy);
    const own = policies.filter((outcome) => labels.includes(outcome.policy));
    const [gravest] = GRAVEST_RESULTS_FIRST.flatMap((result) => own.filter((outcome) => outcome.result === result));
    if (gravest) affected.push({ workload, result: gravest.result, place: gravest.place });
  }

  const holdsForAny = (test: (version: Resource, facts: ClusterFacts) => boolean | undefined): boolean =>
    [...versions].some(([facts, inForce]) => inForce.some((version) => test(version, facts)));
  const isUnevaluated = holdsForAny((version, { environment }) =>
    environment.policies?.unevaluated.some((other) => labelOfPolicy(other) === labelOfPolicy(version)),
  );
  const isDisabled = holdsForAny((version, { environment }) =>
    environment.policies?.mistaken.some(
      (other) => other.isDisabled && [version, templateOf(version)].map(labelOfPolicy).includes(labelOfPolicy(other)),
    ),
  );
  const whyNone = (): PolicyEffect['whyNone'] => {
    if (isDisabled && !affected.some(({ result }) => result !== 'unknown')) return 'mistaken';
    if (total > 0)
      return isUnevaluated && !affected.some(({ result }) => result !== 'unknown') ? 'not-evaluated' : undefined;
    if (policy.resource.document.problem) return 'broken';
    if (project.admissions?.whyNotRendered(policy.file).length) return 'not-rendered';
    return workloads.length === 0 ? 'no-workloads' : 'not-in-force';
  };
  const hasRival = holdsForAny(({ kind, name }, { policies }) => policies.conflicts.includes(`${kind} ${name}`));
  return { whyNone: whyNone(), total, affected, unchecked: parts.length, hasRival };
}

/** What the written policy becomes in a cluster. An overlay may rename it, and a template may make several. */
function versionsOf(
  { file, resource }: Pick<LocatedPolicy, 'file' | 'resource'>,
  facts: ClusterFacts,
  deploysFile: boolean,
): Resource[] {
  const { document, value } = resource;
  const extent: Span = value.parent ? value.span : document;
  const all = facts.policies.policies.filter((one) => one.resource.kind === resource.kind);
  const fromHere = all.filter((one) => {
    const origin = one.places?.get('') ?? { file: one.file, span: one.resource.value.span };
    return origin.file === file && extent.start <= origin.span.start && origin.span.start < extent.end;
  });
  // Of equal policies a cluster keeps one, and a patch is not where its policy begins.
  const isAlike = ({ resource: other }: LocatedPolicy): boolean =>
    other.name === resource.name &&
    (resource.namespace === undefined || other.namespace === resource.namespace) &&
    (deploysFile || contentOf(other) === contentOf(resource));
  return (fromHere.length > 0 ? fromHere : all.filter(isAlike)).map((one) => one.resource);
}

/** If it is a constraint of Gatekeeper, this is the template that holds its code. */
function templateOf({ kind }: Resource): Pick<Resource, 'kind' | 'name'> {
  return { kind: 'ConstraintTemplate', name: kind.toLowerCase() };
}

/** Results go by a policy's kind and name, which those of two namespaces may share. */
function reaches({ kind, namespace }: Resource, workload: WorkloadStanding): boolean {
  return !isNamespacedPolicy(kind) || !namespace || !workload.namespace || namespace === workload.namespace;
}
