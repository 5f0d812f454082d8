// Keeps a rule that never ends from costing its whole limit on each workload, image and keystroke.
//
// A rule first gets a hundredth of its limits, which is enough for nearly all. One that needs more is tried on a small
// sample pod, once for each kind of workload. If it meets its limits even there, the first result stands. Otherwise it
// runs again with all of them. So a result depends on the rule and the request alone, and never on another workload.
import { type BoundedRun, runBounded } from '../expressions/bounded';
import { noticingTexts, takeLastRead } from '../expressions/reads';
import { type AdmissionRequest, requestWith } from '../kubernetes/admission-request';
import { apiVersionOf } from '../kubernetes/resource';
import { getOrCompute } from '../util/collections';
import { weakMemo } from '../util/memo';
import { mapAt } from '../yaml/data';
import type { Data, DataMap } from '../yaml/node';

const FIRST_SHARE = 0.01;

const NAME = 'sample';
export const SAMPLE_IMAGE = 'registry.example/sample:1';
const METADATA = { labels: { app: NAME }, annotations: { note: NAME } };
const AMOUNTS = { cpu: '1', memory: '1Gi' };
/** It has one of each thing that rules commonly loop over, so that the inside of those loops is reached. */
const CONTAINER = {
  name: NAME,
  image: SAMPLE_IMAGE,
  command: [NAME],
  args: [NAME],
  env: [{ name: 'SAMPLE', value: NAME }],
  ports: [{ containerPort: 8080 }],
  volumeMounts: [{ name: NAME, mountPath: '/sample' }],
  resources: { requests: AMOUNTS, limits: AMOUNTS },
  securityContext: { capabilities: { drop: ['ALL'] } },
};
const POD: DataMap = {
  metadata: METADATA,
  spec: { containers: [CONTAINER], volumes: [{ name: NAME, emptyDir: {} }], securityContext: {} },
};

const runsAwayByKind = weakMemo<object, Map<string, boolean>>(() => new Map());

/** Runs a rule on the request, or on a sample of its kind. For a sample, it must read nothing else of the workload. */
type LimitedWork<T> = (request: AdmissionRequest, isSample: boolean) => T;

/** Runs a rule within its limits. What is learnt of it is kept for as long as the object `rule` lives. */
export function runLimited<T>(rule: object, request: AdmissionRequest, run: LimitedWork<T>): BoundedRun<T> {
  const work = (): T => {
    // What an earlier run read says nothing about this one.
    takeLastRead();
    return run(request, false);
  };
  const first = runBounded(work, FIRST_SHARE);
  return first.isExceeded && !runsAway(rule, request, run) ? runBounded(work) : first;
}

/** The sample takes from the request only what the key holds. */
function runsAway(rule: object, request: AdmissionRequest, run: LimitedWork<unknown>): boolean {
  const { group, version, kind, template = [] } = request;
  return getOrCompute(runsAwayByKind(rule), JSON.stringify([group, version, kind, template]), () => {
    const nested = template.reduceRight<Data>(
      (below, step) => (typeof step === 'number' ? [below] : { [step]: below }),
      POD,
    );
    const object = { apiVersion: apiVersionOf(request), kind, metadata: METADATA, ...mapAt(nested) };
    const applied = { resource: request.applied.resource, namespace: 'default', definitions: [] };
    const sample = requestWith({ group, version, kind, template, name: NAME, applied }, object);
    // What the rule reads here is not read from the workload.
    const ignore = (): void => {};
    return noticingTexts(ignore, () => runBounded(() => run(sample, true))).isExceeded;
  });
}
