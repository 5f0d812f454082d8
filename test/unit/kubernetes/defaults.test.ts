// The integration suite compares the defaults themselves with those of an API server.
import { expect, test } from 'vitest';
import { withDefaults } from '../../../server/src/kubernetes/defaults';
import { readDocument } from '../../../server/src/yaml/document';
import type { DataMap } from '../../../server/src/yaml/node';
import { deployment, pod } from '../../support/manifests';

const handler = { httpGet: { port: 80 } };
const SPEC = {
  hostNetwork: true,
  containers: [
    {
      name: 'web',
      image: 'web',
      ports: [{ containerPort: 80 }],
      env: [{ name: 'NODE', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } }],
      resources: { limits: { cpu: 0.5 } },
      livenessProbe: handler,
      lifecycle: { preStop: handler },
    },
  ],
  volumes: [{ name: 'scratch' }, { name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'a' } }] } }],
};

test.each([pod(SPEC), deployment(SPEC)])('a $kind gets its defaults in a copy', (written) => {
  const before = structuredClone(written);
  expect(JSON.stringify(withDefaults(written as DataMap, '', written.kind))).toContain('"cpu":"500m"');
  expect(written).toEqual(before);
});

test('a key named __proto__ is a key like any other', () => {
  const written = readDocument('spec: { __proto__: { hostPID: true } }').root.toData() as DataMap;
  const spec = withDefaults(written, '', 'Pod').spec as DataMap;
  expect(Object.keys(spec)).toContain('__proto__');
  expect(spec.hostPID).toBeUndefined();
});
