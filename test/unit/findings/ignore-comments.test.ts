import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ignoreFixes } from '../../../server/src/findings/ignore-comments';
import { readDocument } from '../../../server/src/yaml/document';
import { applySplices } from '../../../server/src/yaml/span';
import { arbitraryNoise, arbitraryStyle, written } from '../../support/arbitrary-yaml';
import { analysed, checks, hardened, rules, textOf, underlined } from '../../support/engine';
import { BARE_SPEC, deployment, MISSING_CHECKS, pod, podText, yaml } from '../../support/manifests';

const BASELINE = { flags: { level: 'baseline' } } as const;

test('a comment silences the line that it ends', () => {
  const source = podText('hostPID: true # podmit-ignore: host-namespaces -- reads node metrics\nhostIPC: yes');
  expect(underlined(source)).toEqual(['host-namespaces: yes']);
});

test('on a line of its own it silences the node below, and no further', () => {
  const source = podText(yaml`
    containers:
    # podmit-ignore: privileged, host-ports
    - name: agent
      securityContext: { privileged: true }

      ports:
      - hostPort: 1
    - name: web
      ports: [{ hostPort: 2 }]
  `);
  expect(underlined(source, BASELINE)).toEqual(['host-ports: 2']);
});

test('above the first key it silences that document, and with -file every one', () => {
  const host = podText('hostPID: true');
  expect(rules(`# podmit-ignore: host-namespaces\n${host}---\n${host}`)).toEqual(['host-namespaces']);
  expect(rules(`${host}---\n# podmit-ignore-file: host-namespaces\n---\n${host}`)).toEqual([]);
});

test.each([
  ['another rule', 'hostPID: true # podmit-ignore: privileged'],
  ['a policy with the name of the rule', 'hostPID: true # podmit-ignore: policy-violation/host-namespaces'],
  ['a rule in the reason', 'hostPID: true # podmit-ignore: privileged -- not host-namespaces'],
  ['text in a string', 'subdomain: |\n  # podmit-ignore-file: host-namespaces\nhostPID: true'],
])('%s silences nothing', (_, spec) => {
  expect(rules(podText(spec))).toEqual(['host-namespaces']);
});

test('a slash parts two rules as a comma does', () => {
  expect(rules(podText('hostPID: true # podmit-ignore: privileged/host-namespaces'))).toEqual([]);
});

test('the cluster still refuses a silenced pod, so it is not half hardened', async () => {
  const source = `# podmit-ignore-file: capabilities\n${textOf(pod())}`;
  expect(checks(source)).toEqual(MISSING_CHECKS);
  expect(await hardened(source)).toBe(source);
});

test('in any style, an Ignore fix silences its finding and changes no data', () => {
  const manifest = deployment({ ...BARE_SPEC, hostPID: true, volumes: [{ name: 'a', hostPath: { path: '/' } }] });
  fc.assert(
    fc.property(arbitraryStyle, fc.nat(5), (style, index) => {
      const { text, findings } = analysed(written(manifest, style));
      const fixes = ignoreFixes('', text, [findings[index]!]);
      expect(fixes).toHaveLength(style.form.endsWith('json') ? 0 : 2);
      for (const after of fixes.map(({ edits }) => applySplices(text, edits[0]!.splices))) {
        expect(rules(after)).toEqual(rules(text).filter((rule) => rule !== findings[index]!.rule));
        expect(readDocument(after).root.toData()).toEqual(manifest);
      }
    }),
  );
});

test('a comment that names no rule silences nothing, whatever else it holds', () => {
  fc.assert(
    fc.property(arbitraryNoise('podmit-ignore:', 'podmit-ignore-file:', ' -- ', '*', 'all'), (noise) => {
      const source = podText('hostPID: true #@').replace('@', () => noise.replace(/[\p{Cc}\u2028\u2029]/gu, ''));
      expect(rules(source)).toEqual(['host-namespaces']);
    }),
  );
});
