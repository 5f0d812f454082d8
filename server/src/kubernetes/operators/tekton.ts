// Tekton makes a pod of each task. The run has the pod's settings, and the task has those of its containers.
import { asValue } from '../../yaml/data';
import type { Value } from '../../yaml/value';
import { ABSENT, type OperatorFact, podTemplateOf } from './facts';
import type { PodPart } from './made-pod';
import {
  besideIt,
  type Description,
  firstSet,
  HARDENED,
  partOf,
  settingsOf,
  type PodSite,
  unseenTemplate,
} from './site';

export function tekton(site: PodSite): Description {
  const { resource, pod } = site;
  const hardens = String(settingsOf(site, 'tekton').get('hardens').scalar) === 'true';
  const helpers: PodPart = {
    label: "Tekton's own containers",
    cure: 'Set set-security-context: "true" in the ConfigMap feature-flags.',
    merged: hardens ? [HARDENED] : [],
  };
  const byDefault = settingsOf(site, 'tektonPod').get('pod');
  const contexts = contextsOfRuns(site).map((context) => firstSet(context, byDefault));
  const parts = ownParts(site);
  const isTask = pod.spec.get('steps').isSet || (parts.length > 0 && resource.kind !== 'StepAction');
  return {
    operator: 'Tekton',
    parts: isTask ? [...parts, helpers] : parts,
    podContexts: contexts.length > 0 ? contexts : [byDefault],
    metadata: [resource.value.get('metadata'), pod.spec.get('metadata')],
  };
}

function ownParts(site: PodSite): PodPart[] {
  const { spec, containers } = site.pod;
  if (spec.step === 'taskRef' || spec.step === 'pipelineRef') {
    const kind = spec.step === 'taskRef' ? 'Task' : 'Pipeline';
    // A reference with an apiVersion is to a custom task, which is no pod.
    const isCustom = kind === 'Task' && spec.get('apiVersion').isSet && spec.get('kind').string !== 'Task';
    const isKnown = [...besideIt(site, 'template'), ...besideIt(site, 'run')].some(
      (fact) => fact.kind === kind && fact.name === spec.get('name').string,
    );
    return isCustom || (isKnown && spec.get('bundle').isUnset) ? [] : [unseenTemplate(kind)];
  }
  // A step that refers to a StepAction gets its security context from there.
  return containers
    .filter(({ value }) => value.step !== 'stepTemplate' && value.get('ref').isUnset)
    .map((container) =>
      partOf(
        container,
        container.value.parent?.step === 'steps' ? spec.get('stepTemplate', 'securityContext') : ABSENT,
      ),
    );
}

/** The pod's security context in each run of the task. */
function contextsOfRuns(site: PodSite): Value[] {
  const { kind, name, value } = site.resource;
  if (kind.endsWith('Run')) {
    const task = site.pod.spec.parent?.get('name').string;
    const own = value.get('spec', 'taskRunSpecs').items.find((one) => one.get('pipelineTaskName').string === task);
    const templates = [own?.get('podTemplate'), own?.get('taskPodTemplate'), podTemplateOf(value)];
    return [firstSet(...templates.map((template) => template?.get('securityContext') ?? ABSENT))];
  }
  const all = besideIt(site, 'run');
  const runsOf = (pipeline: string): OperatorFact[] => all.filter(({ data }) => data.pipeline === pipeline);
  const users = kind === 'Task' ? all.filter(({ data }) => asValue(data).get('tasks').strings.includes(name)) : [];
  const runs =
    kind === 'Pipeline' ? runsOf(name) : users.flatMap((user) => (user.kind === 'Pipeline' ? runsOf(user.name) : user));
  return runs.map(({ data }) => asValue(data).get('pod'));
}
