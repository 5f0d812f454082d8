import type { Violation } from '../findings/finding';
import type { Applied } from '../kubernetes/admission-request';
import type { ObjectsInForce } from '../kubernetes/cluster-objects';
import type { Constraints } from '../kubernetes/openshift/constraint';
import type { Pod } from '../kubernetes/pod';
import type { Workload } from '../kubernetes/workload';
import type { PolicyPlugins } from '../policy';
import type { PodSecurityViolation, Rule } from '../rules/rule';
import type { AppliedStandard } from './standards';

export interface FailedCheck {
  readonly rule: Rule;
  readonly violation: PodSecurityViolation;
  /** The pod that the violation's field is in. */
  readonly pod?: Pod;
}

/** What every step of the admission chain is given about one workload. */
export interface Admission {
  readonly workload: Workload;
  readonly applied: Applied;
  /** The version of Kubernetes that the cluster runs, if that is known. */
  readonly clusterVersion?: string;
  readonly enforced: AppliedStandard;
  readonly audited?: AppliedStandard;
  readonly constraints: Constraints;
  readonly objects: ObjectsInForce;
  readonly policies?: PolicyPlugins;
  /** False where a patch, a variable or a mistake leaves the field without a verdict. */
  readonly isCertain: (violation: Violation) => boolean;
  /** The checks of the enforced standard that the pod fails, once it has been mutated. */
  readonly refusals: () => readonly FailedCheck[];
}
