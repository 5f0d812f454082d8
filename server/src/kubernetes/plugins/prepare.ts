// What the API server itself fills in between the mutations and the validations.
import { listAt, mapAt, withMapAt } from '../../yaml/data';
import type { Data, DataMap } from '../../yaml/node';
import { type AdmissionRequest, knownObjectIn, withAddition } from '../admission-request';
import { qosClassOf } from '../amounts';
import { jobLabelsOf } from '../controllers';
import { API_SERVER } from './scheduling';

const PREPARATIONS: Readonly<Record<string, (object: DataMap, request: AdmissionRequest) => DataMap>> = {
  ' Pod': preparedPod,
  ' PersistentVolumeClaim': protectedClaim,
  'batch Job': preparedJob,
};

export function prepared(request: AdmissionRequest): AdmissionRequest {
  const prepare = PREPARATIONS[`${request.group} ${request.kind}`];
  const object = prepare && knownObjectIn(request);
  return object ? withAddition(request, prepare(object, request), API_SERVER) : request;
}

function preparedPod(pod: DataMap): DataMap {
  const spec = { ...mapAt(pod.spec) };
  const labels = mapAt(pod.metadata, 'labels');
  for (const key of ['affinity', 'topologySpreadConstraints']) {
    if (spec[key]) spec[key] = withLabelKeys(spec[key], labels);
  }
  return { ...pod, spec, status: { phase: 'Pending', qosClass: qosClassOf(spec) } };
}

/** A term's `matchLabelKeys` and `mismatchLabelKeys` join its selector, with the values that the pod has for them. */
function withLabelKeys(data: Data, labels: DataMap): Data {
  if (typeof data !== 'object' || data === null) return data;
  if (Array.isArray(data)) return listAt(data).map((item) => withLabelKeys(item, labels));
  const term = mapAt(data);
  if (!term.labelSelector)
    return Object.fromEntries(Object.entries(term).map(([key, child]) => [key, withLabelKeys(child, labels)]));
  const expressions = (keys: Data | undefined, operator: string): DataMap[] =>
    Object.entries(labels)
      .filter(([key]) => listAt(keys).includes(key))
      .sort(([a], [b]) => listAt(keys).indexOf(a) - listAt(keys).indexOf(b))
      .map(([key, value]) => ({ key, operator, values: [value] }));
  const added = [...expressions(term.matchLabelKeys, 'In'), ...expressions(term.mismatchLabelKeys, 'NotIn')];
  if (added.length === 0) return term;
  const matchExpressions = [...listAt(term.labelSelector, 'matchExpressions'), ...added];
  return { ...term, labelSelector: { ...mapAt(term.labelSelector), matchExpressions } };
}

function protectedClaim(claim: DataMap): DataMap {
  const finalizers = [...new Set([...listAt(claim.metadata, 'finalizers'), 'kubernetes.io/pvc-protection'])];
  return { ...claim, metadata: { ...mapAt(claim.metadata), finalizers }, status: { phase: 'Pending' } };
}

function preparedJob(job: DataMap, { name, written }: AdmissionRequest): DataMap {
  const generated = jobLabelsOf({ name, object: job });
  const key = 'batch.kubernetes.io/controller-uid';
  const uid = generated[key];
  if (uid === undefined) return job;
  const extended = (object: DataMap, path: readonly string[], more: DataMap): DataMap =>
    withMapAt(object, path, { ...mapAt(object, ...path), ...more });
  const labelled = extended(job, ['spec', 'template', 'metadata', 'labels'], generated);
  const selecting = extended(labelled, ['spec', 'selector', 'matchLabels'], { [key]: uid });
  // A Job that has taken its template's labels shares them with it.
  const sharesLabels = written?.get('metadata', 'labels').keys.length === 0 && mapAt(job.metadata).labels;
  return sharesLabels ? extended(selecting, ['metadata', 'labels'], generated) : selecting;
}
