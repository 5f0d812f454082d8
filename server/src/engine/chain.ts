// The one chain of steps that a workload's requests go through, in the API server's order.
import type { Finding } from '../findings/finding';
import { type Plugin, sendThrough } from '../kubernetes/admission-request';
import { isDefined } from '../util/collections';
import type { Admission } from './admission';
import { constraintFindings, constraintsPlugin } from './openshift';
import { podSecurityFindings } from './pod-security';
import { validationFindings, watchRequests } from './validation';

interface AdmissionStep {
  /** What it does with each request: the resource's own, a CronJob's Job, and the Pod. Nothing if it has no part. */
  readonly plugin?: (admission: Admission) => Plugin | undefined;
  /** What it has found, once all the requests are through. */
  readonly findings?: (admission: Admission) => readonly Finding[];
}

/** OpenShift fills in a Pod before any policy sees it. The controller that makes the Pod has been mutated by then. */
const OPENSHIFT_DEFAULTS: AdmissionStep = { plugin: constraintsPlugin };

/** It then fills in the containers that mutations have added, and judges the result. */
const OPENSHIFT_CONSTRAINTS: AdmissionStep = { plugin: constraintsPlugin, findings: constraintFindings };

const MUTATIONS: AdmissionStep = { plugin: ({ policies }) => policies?.mutate };

const FIELD_CHECKS: AdmissionStep = { plugin: watchRequests, findings: validationFindings };

/** It checks the text that the user wrote, and takes account of what the steps before it change. */
const POD_SECURITY: AdmissionStep = { findings: podSecurityFindings };

const VALIDATIONS: AdmissionStep = {
  plugin: ({ policies }) => policies?.validate,
  findings: ({ policies }) => (policies ? [...policies.report().findings, ...policies.report().notes] : []),
};

const CHAIN = [OPENSHIFT_DEFAULTS, MUTATIONS, OPENSHIFT_CONSTRAINTS, FIELD_CHECKS, POD_SECURITY, VALIDATIONS];

export function admit(admission: Admission): Finding[] {
  const plugins = CHAIN.map(({ plugin }) => plugin?.(admission)).filter(isDefined);
  sendThrough(plugins, admission.workload, admission.applied);
  return CHAIN.flatMap(({ findings }) => findings?.(admission) ?? []);
}
