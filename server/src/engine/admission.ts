import type { Violation } from '../findings/finding';
import type { Applied } from '../kubernetes/admission-request';
import type { Constraints } from '../kubernetes/openshift/constraint';
import type { Workload } from '../kubernetes/workload';
import type { PolicyPlugins } from '../policy';
import type { AppliedStandard } from './standards';

/** What every step of the admission chain is given about one workload. */
export interface Admission {
  readonly workload: Workload;
  readonly applied: Applied;
  readonly enforced: AppliedStandard;
  readonly audited?: AppliedStandard;
  readonly constraints: Constraints;
  readonly policies?: PolicyPlugins;
  /** False where a patch, a variable or a mistake leaves the field without a verdict. */
  readonly isCertain: (violation: Violation) => boolean;
}
