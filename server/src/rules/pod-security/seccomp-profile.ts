import type { Violation, Proposal } from '../../findings/finding';
import { podScope, scopesOf, type Pod } from '../../kubernetes/pod';
import { isUnconfined, profileOfAnnotation, seccompAnnotation } from '../../kubernetes/security-context';
import { decision, missingOnPod, remove, safeProposal, set, show } from '../proposals';
import type { Rule } from '../rule';

const FIELDS_SINCE = 19;
const LOSS = 'it loses system calls such as mount and unshare';

export const seccompProfile: Rule = {
  id: 'seccomp-profile',
  group: 'Pod Security',
  summary: 'The pod, or else every container, must use a `RuntimeDefault` or `Localhost` seccomp profile.',
  details: `Baseline only refuses \`Unconfined\`; before v1.19 it looks at the old seccomp annotations instead. An
annotation alone does not satisfy restricted.`,
  fix: `Sets \`seccompProfile.type: RuntimeDefault\` on the pod, or the \`Localhost\` profile that an old annotation
names. The runtime's default blocks a few dozen system calls that ordinary programs do not use.`,
  bad: `containers:
  - name: web
    image: web:1`,
  good: `securityContext:
  seccompProfile:
    type: RuntimeDefault
containers:
  - name: web
    image: web:1`,
  checks: {
    seccompProfile_baseline: (pod, minor) => (minor < FIELDS_SINCE ? checkAnnotations(pod) : checkExplicit(pod)),
    seccompProfile_restricted: (pod) => [
      ...checkExplicit(pod),
      ...missingOnPod(
        pod,
        'seccompProfile',
        'seccompProfile.type to RuntimeDefault',
        pod.windows ? [] : [fixMissing(pod)],
      ),
    ],
  },
};

function checkAnnotations(pod: Pod): Violation[] {
  return scopesOf(pod).flatMap((scope) => {
    const field = seccompAnnotation(pod, scope);
    if (!field.isSet || (profileOfAnnotation(field.string)?.type ?? 'Unconfined') !== 'Unconfined') return [];
    const message = `${scope.label} has the seccomp annotation ${show(field)}. Remove it, or use runtime/default`;
    return {
      field,
      message,
      proposals: [decision("Remove the annotation (the node's default applies)", remove(field))],
    };
  });
}

function checkExplicit(pod: Pod): Violation[] {
  return scopesOf(pod).flatMap((scope) => {
    const field = scope.securityContext.get('seccompProfile', 'type');
    if (!isUnconfined(field)) return [];
    // The API server refuses a field that contradicts its annotation.
    const annotations = [seccompAnnotation(pod, scope)].filter((annotation) => annotation.isSet).map(remove);
    const fix = decision(
      `Change the profile to RuntimeDefault (${LOSS})`,
      set(field, 'RuntimeDefault'),
      ...annotations,
    );
    const message = `${scope.label} has the seccomp profile ${show(field)}. Set it to RuntimeDefault or Localhost`;
    return { field, message, proposals: [fix] };
  });
}

function fixMissing(pod: Pod): Proposal {
  const field = pod.securityContext.get('seccompProfile');
  const annotation = seccompAnnotation(pod, podScope(pod));
  const profile = profileOfAnnotation(annotation.string) ?? { type: 'RuntimeDefault' };
  if (profile.type !== 'Unconfined')
    return safeProposal(`Set seccompProfile: ${profile.type} on the pod`, set(field, profile));
  const title = `Replace the unconfined annotation with seccompProfile: RuntimeDefault (${LOSS})`;
  return decision(title, set(field, { type: 'RuntimeDefault' }), remove(annotation));
}
