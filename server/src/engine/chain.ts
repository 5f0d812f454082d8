// The one chain of steps that a workload's requests go through, in the API server's order.
import type { Finding } from '../findings/finding';
import { type AdmissionRequest, type Plugin, sendThrough } from '../kubernetes/admission-request';
import { limitRanger } from '../kubernetes/plugins/limit-ranger';
import { prepared } from '../kubernetes/plugins/prepare';
import { defaultTolerations, priority, runtimeClass } from '../kubernetes/plugins/scheduling';
import { serviceAccount } from '../kubernetes/plugins/service-account';
import { isDefined } from '../util/collections';
import type { Admission } from './admission';
import { gateFindings } from './gates';
import { constraintFindings, constraintsPlugin } from './openshift';
import { podSecurityFindings } from './pod-security';
import { validationFindings } from './validation';

interface AdmissionStep {
  /** What it does with each request: the resource's own, and those of its controllers. Nothing if it has no part. */
  readonly plugin?: (admission: Admission) => Plugin | undefined;
  /** What it has found, once all the requests are through. */
  readonly findings?: (admission: Admission, sent: readonly AdmissionRequest[]) => readonly Finding[];
}

const POD_PLUGINS = [limitRanger, serviceAccount, priority, defaultTolerations, runtimeClass];

function completed(request: AdmissionRequest, { objects }: Admission): AdmissionRequest {
  return POD_PLUGINS.reduce((current, plugin) => plugin(current, objects), request);
}

/** Only policies and bounds read what the API server adds. Without them, no request needs to be made. */
function isRead({ policies, objects }: Admission): boolean {
  return policies !== undefined || objects.bounds().length > 0;
}

const BUILT_IN_PLUGINS: AdmissionStep = {
  plugin: (admission) => (isRead(admission) ? (request) => completed(request, admission) : undefined),
};

/** OpenShift fills in a Pod before any policy sees it. The controller that makes the Pod has been mutated by then. */
const OPENSHIFT_DEFAULTS: AdmissionStep = { plugin: constraintsPlugin };

/** It then fills in the containers that mutations have added, and judges the result. */
const OPENSHIFT_CONSTRAINTS: AdmissionStep = { plugin: constraintsPlugin, findings: constraintFindings };

/** After a mutation the built-in plugins run again, so a container that it adds gets its token and its defaults. */
const MUTATIONS: AdmissionStep = {
  plugin(admission) {
    const { policies } = admission;
    if (!policies) return undefined;
    return (request) => {
      const mutated = policies.mutate(request);
      return mutated === request ? request : completed(mutated, admission);
    };
  },
};

const PREPARATION: AdmissionStep = { plugin: (admission) => (isRead(admission) ? prepared : undefined) };

const FIELD_CHECKS: AdmissionStep = { findings: validationFindings };

/** It checks the text that the user wrote, and takes account of what the steps before it change. */
const POD_SECURITY: AdmissionStep = { findings: podSecurityFindings };

const VALIDATIONS: AdmissionStep = {
  plugin: ({ policies }) => policies?.validate,
  findings: ({ policies }) => (policies ? [...policies.report().findings, ...policies.report().notes] : []),
};

const LIMITS_AND_QUOTAS: AdmissionStep = { findings: gateFindings };

const CHAIN = [
  BUILT_IN_PLUGINS,
  OPENSHIFT_DEFAULTS,
  MUTATIONS,
  OPENSHIFT_CONSTRAINTS,
  FIELD_CHECKS,
  PREPARATION,
  POD_SECURITY,
  VALIDATIONS,
  LIMITS_AND_QUOTAS,
];

/** Each request of the workload, as the chain leaves it. Nothing if no step has a part. */
export function requestsOf(admission: Admission): AdmissionRequest[] {
  const plugins = CHAIN.map(({ plugin }) => plugin?.(admission)).filter(isDefined);
  return plugins.length > 0 ? sendThrough(plugins, admission.workload, admission.applied) : [];
}

export function admit(admission: Admission): Finding[] {
  const sent = requestsOf(admission);
  return CHAIN.flatMap(({ findings }) => findings?.(admission, sent) ?? []);
}
