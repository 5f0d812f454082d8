// Argo Workflows makes a pod of each template, and adds its helpers `init` and `wait`.
import type { Value } from '../../yaml/value';
import { ABSENT, embeddedIn, named } from './facts';
import type { PodPart } from './made-pod';
import {
  besideIt,
  type Description,
  firstSet,
  HARDENED,
  merge,
  partOf,
  settingsOf,
  type PodSite,
  unseenTemplate,
} from './site';

export function argo(site: PodSite): Description {
  const { resource, pod } = site;
  const { step, parent = ABSENT } = pod.spec;
  const operator = 'Argo Workflows';
  if (step === 'spec' || step === 'workflowSpec' || step === 'templateDefaults') return { operator, parts: [] };

  const config = settingsOf(site, 'argo');
  const workflow = firstSet(resource.value.get('spec', 'workflowSpec'), resource.value.get('spec'));
  const template = step === 'resource' || step === 'data' ? parent : pod.spec;
  const defaults = workflow.get('templateDefaults');
  const patches = [template, defaults, workflow, config].map((holder) => embeddedIn(holder.get('podSpecPatch')));
  const patchesFor = (name: string): Value[] =>
    patches.map((patch) =>
      firstSet(named(patch.get('containers'), name), named(patch.get('initContainers'), name)).get('securityContext'),
    );

  const own = pod.containers.map((container) => {
    const { step: list } = container.value;
    if (list === 'container' || list === 'script')
      return partOf(container, ...patchesFor('main'), defaults.get(list, 'securityContext'), config.get('main'));
    const isMain = container.value.parent?.step === 'containers';
    return partOf(container, ...patchesFor(container.name), isMain ? config.get('main') : ABSENT);
  });
  const executor = firstSet(config.get('executor'), step === 'resource' ? HARDENED : ABSENT);
  const helpers = ['init', 'wait'].map((name): PodPart => ({
    label: "Argo's own containers",
    cure: 'Set executor.securityContext in the ConfigMap workflow-controller-configmap, with a runAsUser.',
    merged: [...patchesFor(name), executor],
  }));
  const isKnown = besideIt(site, 'template').some(
    ({ kind, name }) => kind === 'WorkflowTemplate' && name === template.get('name').string,
  );
  const referred = isKnown && !template.get('clusterScope').boolean ? [] : [unseenTemplate('template'), ...helpers];
  // A template that only holds steps or a DAG runs nothing itself.
  const runs = own.length > 0 || template !== pod.spec;

  const ofTemplate = merge(template.get('securityContext'), defaults.get('securityContext'));
  const written = firstSet(ofTemplate, merge(workflow.get('securityContext'), config.get('pod')));
  return {
    operator,
    parts: step === 'workflowTemplateRef' ? referred : runs ? [...own, ...helpers] : [],
    patches: [template, defaults, workflow].map((holder) => holder.get('podSpecPatch')).filter(({ isSet }) => isSet),
    podContexts: [merge(...patches.map((patch) => patch.get('securityContext')), written)],
    metadata: [workflow.get('podMetadata'), template.get('metadata'), defaults.get('metadata'), config.get('metadata')],
  };
}
