import type { Violation } from '../../findings/finding';
import { scopesOf, type Pod } from '../../kubernetes/pod';
import { decision, removeEntry } from '../proposals';
import type { Rule } from '../rule';

export const windowsHostProcess: Rule = {
  id: 'windows-host-process',
  group: 'Pod Security',
  risk: 'high',
  summary: 'Windows containers must not be host processes.',
  details: `A host process runs directly on the node. It is the Windows counterpart of a privileged container.`,
  fix: `Removes \`hostProcess\` from the pod and all its containers at once, because they must agree.`,
  bad: `hostNetwork: true
securityContext:
  windowsOptions: { hostProcess: true }`,
  good: `securityContext:
  windowsOptions: { runAsUserName: ContainerUser }`,
  checks: { windowsHostProcess: check },
};

function check(pod: Pod): Violation[] {
  const found = scopesOf(pod)
    .map(({ label, securityContext }) => ({ label, field: securityContext.get('windowsOptions', 'hostProcess') }))
    .filter(({ field }) => field.boolean);
  const removals = found.map(({ field }) => removeEntry(field));
  const proposals = [decision('Remove hostProcess (the pod loses direct access to the node)', ...removals)];
  return found.map(({ label, field }) => ({
    field,
    message: `${label} is a host process. Remove hostProcess`,
    proposals,
  }));
}
