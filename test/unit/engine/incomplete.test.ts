// Half-typed documents, patches and templates: nothing in them is ever missing.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { arbitraryNoise } from '../../support/arbitrary-yaml';
import { analysed, hardened, offers, rules, textOf, underlined } from '../../support/engine';
import { deployment, MISSING_RULES, pod, podText, restrictedSpec, yaml } from '../../support/manifests';

test('while one document is half-typed, the others keep their findings and it gets no invented ones', () => {
  const broken = textOf(pod(restrictedSpec())).replace('image: web:1', 'imag');
  expect(rules(`${broken}---\n${textOf(pod())}`)).toEqual([...MISSING_RULES, 'unreadable']);
});

test('a bad value above a syntax error is still found, but not fixed', async () => {
  const source = podText('hostPID: true\ncontainers:\n  - name: "web');
  expect(rules(source)).toEqual(['host-namespaces', 'unreadable']);
  expect(await offers(source)).toEqual([]);
});

test.each([
  ['no image', { containers: [{ name: 'web' }] }],
  ['no containers', { nodeName: 'a' }],
  ['a patch directive', { containers: [{ name: 'web', image: 'web:1', $patch: 'replace' }] }],
])('a patch is known by %s', (_, spec) => {
  expect(analysed(deployment(spec))).toMatchObject({ findings: [], workloads: [{ complete: false }] });
  expect(rules(deployment({ ...spec, hostIPC: true }))).toEqual(['host-namespaces']);
});

test('a template gets its literal bad values only', () => {
  const source = podText(yaml`
    hostPID: {{ .Values.hostPID }}
    containers:
      - name: web
        image: {{ .Values.image }}
        securityContext:
          {{- toYaml .Values.securityContext | nindent 8 }}
          runAsUser: 0
  `);
  expect(underlined(source)).toEqual(['run-as-user: 0']);
  expect(analysed(source)).toMatchObject({ workloads: [{ complete: false }], images: [{ use: { templated: true } }] });
});

test("braces in a string are text, except in a chart's templates", () => {
  const source = pod({ containers: [{ name: 'web', image: 'web:1', args: ['--format={{ .Name }}'] }] });
  expect(rules(source)).toEqual(MISSING_RULES);
  expect(rules(source, { template: true })).toEqual([]);
});

test('whatever is typed into a manifest, findings stay in the file and a bulk fix breaks nothing', async () => {
  const text = textOf(deployment(restrictedSpec({ settings: { allowPrivilegeEscalation: undefined } })));
  await fc.assert(
    fc.asyncProperty(
      fc.nat(text.length),
      fc.nat(12),
      arbitraryNoise('{{', '}}'),
      fc.nat(8),
      async (at, deleted, noise, typed) => {
        const source = text.slice(0, at) + noise.slice(0, typed) + text.slice(at + deleted);
        const { findings } = analysed(source);
        expect(findings.filter(({ span }) => span.start < 0 || span.end > source.length)).toEqual([]);
        const fixed = await hardened(source);
        if (fixed === source) return;
        expect(analysed(fixed).workloads).toMatchObject([{ checks: [], complete: true }]);
      },
    ),
  );
});
