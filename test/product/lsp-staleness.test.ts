import { test } from 'vitest';
import { barePod, hardPod, namespace } from '../support/lsp-manifests';
import { expectNeverStale } from '../support/staleness';

const PODS = [
  barePod(),
  hardPod('web:1'),
  `${hardPod('web:1')}  hostPID: true\n`,
  `${namespace('privileged')}---\n${barePod()}`,
];

test(
  'after any series of edits and file events, the server says what a fresh check says',
  () =>
    expectNeverStale(
      {
        'a.yaml': PODS,
        'env/b.yaml': PODS,
        'env/deep/c.yaml': [undefined, ...PODS],
        'env/ns.yaml': [namespace('baseline'), namespace('restricted'), 'a: 1\n'],
        'env/.podmit.yaml': [undefined, { podSecurity: { level: 'privileged' } }, { exclude: ['deep'] }],
        '.podmit.yaml': [undefined, { podSecurity: { mode: 'audit' } }, { exclude: ['env/b.yaml'] }],
      },
      10,
    ),
  600_000,
);
