// What a rule is made of, and what the engine tells it.
import type { Finding, RelatedLocation, Violation } from '../findings/finding';
import type { AdmissionRequest } from '../kubernetes/admission-request';
import type { ObjectInForce, ObjectsInForce } from '../kubernetes/cluster-objects';
import type { Namespace } from '../kubernetes/namespace';
import type { Constraints } from '../kubernetes/openshift/constraint';
import type { MadePod } from '../kubernetes/operators/made-pod';
import type { Pod } from '../kubernetes/pod';
import type { Resource } from '../kubernetes/resource';
import type { Typed } from '../kubernetes/schema';
import type { Level, Standard } from '../kubernetes/standard';
import type { Workload } from '../kubernetes/workload';
import type { Document } from '../yaml/document';
import type { Path, Value } from '../yaml/value';
import type { CheckId } from './pod-security/checks';

/** The texts are Markdown: `podmit explain`, hovers, SARIF and docs/rules/ all show them. */
export interface Rule {
  readonly id: string;
  readonly group: 'Pod Security' | 'Manifest' | 'Built-in gates' | 'Images' | 'Policies';
  /** How much a finding says about security, for code scanning. Default: medium. */
  readonly risk?: 'high' | 'low';
  /** One sentence. */
  readonly summary: string;
  /** What is checked, and what happens in the cluster otherwise. */
  readonly details: string;
  /** What the fixes do, and what they cost. */
  readonly fix: string;
  /** YAML that has the finding, and the same without it. For a Pod Security rule, the `spec` of a Pod. */
  readonly bad: string;
  readonly good: string;
  /** What supplying the missing setting may stop, as a clause for the title of "Make NAME restricted". */
  readonly caveat?: string;
  /** A clause, for a rule that never has a fix. */
  readonly whyNoFix?: string;

  /** The API server refuses such an object as malformed, at any level. No fix may cause one of these findings. */
  readonly malformed?: boolean;
  /** The finding keeps a well-formed pod out, whatever the Pod Security level. */
  readonly refusesAtAnyLevel?: boolean;
  /** Its notes say that such a thing was not checked. */
  readonly leavesUnchecked?: 'target' | 'image' | 'policy' | 'pod';
  /** The value that it is about has no verdict under the other rules. */
  readonly hidesValue?: boolean;
  /** It is about the form of the text, which half-typed text gets wrong. The other findings then stay as they were. */
  readonly isAboutForm?: boolean;

  // A rule has those of the following checks that it needs. Rules about images and policies get their findings from
  // the layers of those names.

  /** Pod Security Admission's checks, by upstream's IDs. `minor` is the N of the version v1.N. */
  readonly checks?: { readonly [Id in CheckId]?: (pod: Pod, minor: number) => Violation[] };
  /** For a workload whose pod a controller writes: what that pod would fail under a standard. */
  readonly checkPodless?: (resource: Resource, standard: Standard) => PodSecurityViolation[];
  readonly checkDocument?: (document: Document, isWanted: (kind: string) => boolean) => Violation[];
  /** Not called for a document with a syntax error, since recovering from one invents structure. */
  readonly checkResource?: (resource: Resource, context: ResourceContext) => Violation[];
  /** Names what adds containers to the pod that Podmit cannot see. */
  readonly injectorOf?: (pod: Pod, definitions: readonly Namespace[]) => string | undefined;
  readonly checkPod?: (pod: Pod, context: PodContext) => Violation[];
  /** For all the objects that a workload causes, as they would be stored. Called only where there are `bounds`. */
  readonly checkRequests?: (
    requests: readonly AdmissionRequest[],
    bounds: readonly ObjectInForce[],
  ) => CausedViolation[];
  /** For a pod as OpenShift's constraints see it. That may be once before the mutations, and once after. */
  readonly checkConstraints?: (pod: Pod, context: ConstraintContext) => Violation[];
  /** For a pod that an operator makes or completes. */
  readonly checkMadePod?: (made: MadePod, context: Demands) => CausedViolation[];
}

export type CausedViolation = Violation & Pick<Finding, 'cause'>;

/** What is asked of a workload in mode `enforce`. */
export interface Demands {
  readonly workload: Workload;
  /** The namespace's standard, and those that policies hold the pod to. */
  readonly standards: readonly Standard[];
  readonly policies: readonly PolicyDemand[];
  /** The explicit values of a pod spec that those standards refuse. */
  readonly refusedIn: (spec: Value) => readonly Violation[];
}

/** A rule of a policy that has no result, because an operator writes the pod. */
export interface PolicyDemand {
  readonly label: string;
  readonly source: RelatedLocation;
  /** The field of the Pod that it looks for, where that is known. */
  readonly path?: Path;
}

export interface PodSecurityViolation extends Violation {
  /** The checks that it fails. */
  readonly checks: readonly CheckId[];
}

export interface ResourceContext {
  readonly workloads: readonly Workload[];
  /** The resource is a patch, or something may patch it. */
  readonly partial: boolean;
  /** Whether Pod Security limits the pods of a Namespace at all. */
  readonly limitsPods: (namespace: Namespace) => boolean;
}

export interface ConstraintContext {
  readonly constraints: Constraints;
  /** The N of the cluster's Kubernetes v1.N. */
  readonly minor: number;
  /** No other constraint can admit the pod, and it is known in full. */
  readonly isSure: boolean;
}

export interface PodContext {
  readonly workload: Workload;
  /** The definitions of the pod's Namespace. */
  readonly definitions: readonly Namespace[];
  /** The strictest level that the pod is held to, be it enforced or audited. */
  readonly level: Level;
  readonly constraints: Constraints;
  readonly objects: ObjectsInForce;
  /** The values that the schema describes. */
  readonly typed: readonly Typed[];
  /** False for a violation that a patch, a template or a parameter may yet take away. */
  readonly isCertain: (violation: Violation) => boolean;
  /** What Pod Security has found in the pod. */
  readonly podSecurity: readonly Finding[];
  /** The UID that the user wants for pods that must not run as root and name none. */
  readonly runAsUser?: number;
}
