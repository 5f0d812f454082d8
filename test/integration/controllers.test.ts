// Real controllers and admission plugins make the objects that Podmit predicts, and refuse what it says they refuse.
import fc from 'fast-check';
import pLimit from 'p-limit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { arbitraryNamespace, CLASSES } from '../support/arbitrary-workloads';
import { type Cluster, type Manifest, startCluster } from './cluster/controllers';
import { comparable, predicted } from './cluster/predictions';

let cluster: Cluster;
let namespaces = 0;

beforeAll(async () => {
  cluster = await startCluster();
  for (const object of CLASSES) await cluster.create(object);
});
afterAll(() => cluster?.stop());

/** Deploys the objects into a namespace of their own. The workload is the last. */
async function deployed(own: readonly Manifest[]) {
  const namespace = `case-${++namespaces}`;
  const objects = own.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } }));
  const [outcome] = await cluster.deploy([
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    ...objects,
  ]);
  return { namespace, ...outcome!, ours: predicted([...CLASSES, ...objects]), input: JSON.stringify(objects) };
}

const container = { name: 'web', image: 'web:1' };
const template = (spec: object = {}) => ({
  metadata: { labels: { app: 'web' }, finalizers: ['example.com/kept'] },
  spec: { containers: [container], ...spec },
});
const app = (kind: string, spec: object = {}, name = 'web') => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name, annotations: { owner: 'till' } },
  spec: { selector: { matchLabels: { app: 'web' } }, template: template(), ...spec },
});
const job = (spec: object) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'web' },
  spec: { template: template({ restartPolicy: 'Never' }), ...spec },
});
const claim = {
  metadata: { name: 'data', labels: { backup: 'daily' } },
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
};
const spread = {
  maxSkew: 1,
  topologyKey: 'zone',
  whenUnsatisfiable: 'DoNotSchedule',
  labelSelector: { matchLabels: { app: 'web' } },
  matchLabelKeys: ['pod-template-hash'],
};

test.each<[string, Manifest, string]>([
  [
    'a Deployment',
    app('Deployment', { template: template({ topologySpreadConstraints: [spread] }) }),
    'apis/apps/v1 replicasets',
  ],
  ['a ReplicaSet with a long name', app('ReplicaSet', {}, 'a'.repeat(70)), ''],
  ['a StatefulSet', app('StatefulSet', { volumeClaimTemplates: [claim] }), 'api/v1 persistentvolumeclaims'],
  ['a Job', job({ completionMode: 'Indexed', completions: 1, backoffLimitPerIndex: 1 }), 'apis/batch/v1 jobs'],
  ['a Job with its own selector', job({ manualSelector: true, selector: { matchLabels: { app: 'web' } } }), ''],
])('the objects of %s are as predicted', async (_, workload, between) => {
  const { namespace, pods, ours, message } = await deployed([workload]);
  expect(message).toBeUndefined();
  expect(comparable(ours.objects.at(-1)!)).toEqual(comparable(pods[0]!));
  if (!between) return;
  const [stored] = await cluster.list(`/${between.replace(' ', `/namespaces/${namespace}/`)}`);
  expect(comparable(ours.objects.at(-2)!)).toEqual(comparable(stored!));
});

const pod = (spec: object) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec: template(spec).spec });
const defaults = (own: object) => ({
  apiVersion: 'v1',
  kind: 'LimitRange',
  metadata: { name: 'sizes' },
  spec: { limits: [{ type: 'Container', ...own }] },
});

test.each<[string, Manifest[]]>([
  ['must not be provided in pod spec', [pod({ priorityClassName: 'high', priority: 5 })]],
  ['must not be provided in pod spec', [pod({ preemptionPolicy: 'Never' })]],
  [
    'conflict: runtimeClass.scheduling.nodeSelector[pool]',
    [pod({ runtimeClassName: 'sandbox', nodeSelector: { pool: 'own' } })],
  ],
  ["Pod's Overhead doesn't match", [pod({ runtimeClassName: 'sandbox', overhead: { cpu: 1 } })]],
  ['Pod Overhead set without corresponding RuntimeClass', [pod({ overhead: { cpu: 1 } })]],
  ['no PriorityClass with name hihg was found', [pod({ priorityClassName: 'hihg' })]],
  ['RuntimeClass "sandbx" not found', [pod({ runtimeClassName: 'sandbx' })]],
  [
    'spec.resources.containers[0][cpu].limits: Invalid value: "2": must be less than or equal to pod limits of 1',
    [defaults({ default: { cpu: 2 }, defaultRequest: { cpu: 1 } }), pod({ resources: { limits: { cpu: 1 } } })],
  ],
])('both refuse a pod with: %s', async (words, objects) => {
  const { message, ours } = await deployed(objects);
  expect(message).toContain(words);
  expect(ours.findings.flatMap((one) => [one.message, one.explanation?.phrases]).join()).toContain(words);
});

/** The server's words in a finding. For a quota, the server lists in one sentence what Podmit shows on several lines. */
const wordsOf = (message: string) =>
  message
    .replace(/^(?:(?:Init c|C)ontainer "[^"]+"|Claim "[^"]+"|Its ReplicaSet): /, '')
    .replace(/(?:\. [A-Z].*|\.)$/, '')
    .replace(/(must specify |exceeded quota: \S+ requested: ).*/i, '$1')
    .toLowerCase();

test('on random workloads, LimitRanges and quotas, the verdict and the Pod are as predicted', async () => {
  const numRuns = Number(process.env.PODMIT_TEST_RUNS ?? 200);
  const results = await pLimit(16).map(fc.sample(arbitraryNamespace, { numRuns }), (objects) =>
    deployed(objects).catch((error: Error) => {
      if (/^(?:LimitRange|ResourceQuota) "\S+" is invalid/.test(error.message)) return undefined;
      throw error;
    }),
  );
  const valid = results.filter((result) => result !== undefined);
  for (const { verdict, message = '', pods, ours, input } of valid) {
    const said = ours.findings.map((finding) => finding.message);
    const pod = (object?: Manifest) => (verdict === 'created' ? comparable(object!) : undefined);
    const isInItsWords = said.some((words) => message.toLowerCase().includes(wordsOf(words)));
    expect
      .soft(
        { isRefused: said.length > 0, isInItsWords, pod: pod(ours.objects.at(-1)) },
        [message, ...said, input].join('\n'),
      )
      .toEqual({ isRefused: verdict !== 'created', isInItsWords: verdict !== 'created', pod: pod(pods[0]) });
  }
  const count = (words: RegExp) => valid.filter(({ message = 'created' }) => words.test(message)).length;
  for (const words of [/^created/, /usage per/, /must specify/, /exceeded quota/])
    expect(count(words), String(words)).toBeGreaterThan(numRuns / 20);
});
