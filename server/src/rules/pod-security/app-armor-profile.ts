import type { Violation } from '../../findings/finding';
import { scopesOf, type Pod } from '../../kubernetes/pod';
import { APP_ARMOR_PREFIX, appArmorAnnotation, isUnconfined } from '../../kubernetes/security-context';
import { decision, remove, set, show } from '../proposals';
import type { Rule } from '../rule';

const LOSS = "it loses what the runtime's profile forbids, such as mounting";

export const appArmorProfile: Rule = {
  id: 'app-armor-profile',
  group: 'Pod Security',
  summary: 'An AppArmor profile, if set, must be `RuntimeDefault` or `Localhost`.',
  details: `The older \`${APP_ARMOR_PREFIX}*\` annotations are checked too: they must be empty, \`runtime/default\` or
\`localhost/*\`.`,
  fix: `Changes the field to \`RuntimeDefault\`, or removes the annotation. An annotation that would contradict the new
field is removed with it, since the API server refuses the two together.`,
  bad: `securityContext:
  appArmorProfile: { type: Unconfined }`,
  good: `securityContext:
  appArmorProfile: { type: RuntimeDefault }`,
  checks: { appArmorProfile: (pod) => [...checkFields(pod), ...checkAnnotations(pod)] },
};

function checkFields(pod: Pod): Violation[] {
  return scopesOf(pod).flatMap(({ label, securityContext, value }) => {
    const field = securityContext.get('appArmorProfile', 'type');
    if (!isUnconfined(field)) return [];
    const governed = pod.containers.filter((container) =>
      value === pod.spec ? container.securityContext.get('appArmorProfile').isUnset : container.value === value,
    );
    const annotations = governed.map((container) => appArmorAnnotation(pod, container));
    const removals = annotations.filter(({ string }) => string === 'unconfined').map(remove);
    const fix = decision(`Change the profile to RuntimeDefault (${LOSS})`, set(field, 'RuntimeDefault'), ...removals);
    const message = `${label} has the AppArmor profile ${show(field)}. Set it to RuntimeDefault or Localhost`;
    return { field, message, proposals: [fix] };
  });
}

function checkAnnotations({ metadata }: Pod): Violation[] {
  const annotations = metadata.get('annotations');
  return annotations.keys
    .filter((key) => key.startsWith(APP_ARMOR_PREFIX))
    .map((key) => annotations.get(key))
    .filter(({ string }) => string && string !== 'runtime/default' && !string.startsWith('localhost/'))
    .map((field) => ({
      field,
      message: `The AppArmor annotation is ${show(field)}. Remove it, or use runtime/default`,
      proposals: [decision(`Remove the annotation (${LOSS})`, remove(field))],
    }));
}
