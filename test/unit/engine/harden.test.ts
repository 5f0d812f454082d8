import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { hardenWorkload } from '../../../server/src/engine/fix';
import { applySplices } from '../../../server/src/yaml/span';
import { arbitraryStyle, notesIn, written } from '../../support/arbitrary-yaml';
import { analysed, hardened, rules, textOf, type Source } from '../../support/engine';
import { BARE_SPEC, deployment, pod, podText, restrictedSpec, yaml } from '../../support/manifests';

test('pod settings go on the pod and container settings on each container, in one edit', () => {
  const before = yaml`
    initContainers:
    - name: migrate   # runs first
      image: migrate:1
      securityContext:
        capabilities:
          drop: [all]
    containers:
    - name: web
      image: web:1
      securityContext: {}  # none yet
  `;
  const after = yaml`
    initContainers:
    - name: migrate   # runs first
      image: migrate:1
      securityContext:
        capabilities:
          drop: [ALL]
        allowPrivilegeEscalation: false
    containers:
    - name: web
      image: web:1
      securityContext:  # none yet
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
    securityContext:
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
  `;
  expect(hardened(podText(before))).toBe(podText(after));
});

describe('a workload that asks for more on purpose is left alone in bulk', () => {
  const container = (securityContext: object) => ({ containers: [{ name: 'web', image: 'web:1', securityContext }] });
  test.each([
    container({ runAsUser: 0 }),
    container({ privileged: true }),
    container({ capabilities: { add: ['NET_ADMIN'] } }),
    { ...BARE_SPEC, hostNetwork: true },
  ])('%j', (spec) => {
    const list = (...items: object[]) => ({ apiVersion: 'v1', kind: 'List', items });
    expect(parse(hardened(list(pod(spec), pod())))).toEqual(list(pod(spec), pod(restrictedSpec())));
  });
});

test('a Windows pod gets only runAsNonRoot', () => {
  const spec = { os: { name: 'windows' }, ...BARE_SPEC };
  expect(parse(hardened(pod(spec)))).toEqual(pod({ ...spec, securityContext: { runAsNonRoot: true } }));
});

test('one anchor for both levels gives neither the fields of the other', () => {
  const source = podText(yaml`
    securityContext: &shared
      runAsUser: 1000
    containers:
      - { name: web, image: "web:1", securityContext: *shared }
  `);
  expect(rules(hardened(source))).toEqual([]);
});

describe('"Make NAME restricted"', () => {
  function offer(source: Source, imageFault?: string) {
    const analysis = analysed(source);
    const fix = hardenWorkload(analysis, analysis.workloads[0]!.workload, imageFault);
    return fix && { title: fix.title, left: rules(applySplices(analysis.text, fix.splices)) };
  }

  test('says what the image needs, or that it will not start', () => {
    expect(offer(pod())).toEqual({ title: 'Make web restricted (the image needs a numeric non-root user)', left: [] });
    expect(offer(pod(), 'the image runs as root')?.title).toMatch(/will not start, as the image runs as root/);
  });

  test('says what it cannot decide', () => {
    expect(offer(pod({ ...BARE_SPEC, hostPID: true }))).toEqual({
      title: expect.stringMatching(/^Make web restricted in part \(host-namespaces still needs a decision/),
      left: ['host-namespaces'],
    });
  });

  test('leaves the other workloads of the file', () => {
    expect(offer([pod(), deployment()])?.left).toHaveLength(4);
  });

  test('is not offered for a patch', () => {
    expect(offer(deployment({ hostPID: true }))).toBeUndefined();
  });
});

test('in any style and with any anchors, the bulk fix admits the pod, keeps its comments and then has nothing to do', () => {
  // prettier-ignore
  const settings = fc.constantFrom(undefined, null, {}, { runAsUser: 7 }, { capabilities: null }, { capabilities: { drop: [] } },
    { capabilities: { drop: ['NET_RAW'] } }, { capabilities: { drop: ['all'] }, allowPrivilegeEscalation: false });
  const podSettings = fc.constantFrom(undefined, null, {}, { fsGroup: 7 }, { runAsNonRoot: null });
  fc.assert(
    fc.property(fc.array(settings, { minLength: 1, maxLength: 4 }), podSettings, arbitraryStyle, (all, own, style) => {
      const containers = all.map((securityContext, n) => ({ name: `c${n}`, securityContext, image: 'web:1' }));
      const before = written(deployment({ securityContext: own, containers }), style);
      const after = hardened(before);
      expect(rules(after)).toEqual([]);
      expect(notesIn(after)).toEqual(notesIn(before));
      expect(hardened(after)).toBe(after);
    }),
  );
});

test('a workload that is admitted is not touched', () => {
  expect(hardened(pod(), { flags: { level: 'baseline' } })).toBe(textOf(pod()));
});
