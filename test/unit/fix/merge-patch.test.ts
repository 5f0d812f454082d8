import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { asText, bodyFor, extending, joinPatches } from '../../../server/src/deploy/kustomize/merge-patch';
import type { JudgedRendering } from '../../../server/src/deploy/target';
import { differencesBetween, keysOf } from '../../../server/src/fix/differences';
import { resourcesOf } from '../../../server/src/kubernetes/resource';
import { readDocument } from '../../../server/src/yaml/document';
import { type Change, editDocument } from '../../../server/src/yaml/edit';
import { applySplices } from '../../../server/src/yaml/span';
import { pod } from '../../support/manifests';

const SPEC = {
  hostPID: true,
  initContainers: [{ name: 'wait' }, { name: 'migrate' }],
  containers: [{ name: 'web', ports: [{ containerPort: 53, protocol: 'UDP', hostPort: 53 }] }],
  securityContext: { sysctls: [{ name: 'a' }, { name: 'b' }], seLinuxOptions: { user: 'u', level: 'l' } },
};
const [POD] = resourcesOf(readDocument(stringify(pod(SPEC))));
const at = (...steps: (string | number)[]) => ['spec', ...steps];
const edited = (text: string, changes: Change[]) => applySplices(text, editDocument(readDocument(text), changes)!);

test.each<[string, Change, object]>([
  ['a removal is a null', { op: 'remove', path: at('hostPID') }, { hostPID: null }],
  ['a new name', { op: 'rename', path: at('hostPID'), to: 'hostIPC' }, { hostPID: null, hostIPC: true }],
  [
    'the init containers before one are named too',
    { op: 'append', path: at('initContainers', 1, 'args'), value: 'x' },
    { initContainers: [{ name: 'wait' }, { name: 'migrate', args: ['x'] }] },
  ],
  [
    'a port goes by its number and protocol',
    { op: 'remove', path: at('containers', 0, 'ports', 0, 'hostPort') },
    { containers: [{ name: 'web', ports: [{ containerPort: 53, protocol: 'UDP', hostPort: null }] }] },
  ],
  [
    'a list that is not merged is given whole',
    { op: 'remove', path: at('securityContext', 'sysctls', 0) },
    { securityContext: { sysctls: [{ name: 'b' }] } },
  ],
  [
    'a map that is set loses its other keys',
    { op: 'set', path: at('securityContext', 'seLinuxOptions'), value: { level: 'l' } },
    { securityContext: { seLinuxOptions: { level: 'l', user: null } } },
  ],
])('%s', (_, change, spec) => {
  expect(bodyFor(POD!, change)).toEqual({ spec });
});

test.each(['resources: [a]\n', 'resources:\r\n- a\r\n# end', '{"resources": ["a"]}'])(
  'the patches for one target become one text in %j',
  (text) => {
    const entry = (name: string, container: object): Change => ({
      op: 'append',
      path: ['patches'],
      value: { target: { name }, patch: asText({ containers: [{ name: 'web', ...container }] }) },
    });
    const changes = joinPatches([entry('a', { tty: true }), entry('b', {}), entry('a', { stdin: true })]);
    expect(parse(edited(text, changes)).patches).toEqual([
      { target: { name: 'a' }, patch: 'containers:\n  - name: web\n    tty: true\n    stdin: true' },
      { target: { name: 'b' }, patch: 'containers:\n  - name: web' },
    ]);
  },
);

test('a written patch gains only what it lacks', () => {
  const text = 'containers:\n- name: web # main\n  tty: true\n';
  const containers = [{ name: 'web', tty: true, stdin: true }, { name: 'proxy' }] as const;
  expect(edited(text, extending(readDocument(text).root, { containers }))).toBe(
    `${text}  stdin: true\n- name: proxy\n`,
  );
});

test('another order of the init containers is a difference', () => {
  const renderingOf = (spec: object) =>
    ({ analysis: { text: stringify(pod(spec)), documents: [] }, resourceId: () => '' }) as unknown as JudgedRendering;
  const turned = { ...SPEC, initContainers: SPEC.initContainers.toReversed() };
  expect(differencesBetween(renderingOf(SPEC), renderingOf(turned)).map(keysOf)).toEqual([
    at('initContainers', 'name'),
  ]);
});
