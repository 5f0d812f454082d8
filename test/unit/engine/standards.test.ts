import { expect, test } from 'vitest';
import { analysed, type Context } from '../../support/engine';
import { BARE_SPEC, namespace, pod } from '../../support/manifests';

const inShop = (spec: object = BARE_SPEC) => pod(spec, { namespace: 'shop' });

function heldTo(labelSets: Record<string, string>[], context: Context) {
  const source = [...labelSets.map((labels) => namespace('shop', labels)), inShop()];
  const { level, version, mode } = analysed(source, context).workloads[0]!.standard;
  return `${level}:${version} ${mode}`;
}

const setting = { level: 'baseline', version: 'v1.21' } as const;
const config = { level: 'restricted', version: 'v1.22' } as const;
const labels = { enforce: 'baseline', 'enforce-version': 'v1.23' };
const flags = { level: 'restricted', version: 'v1.24' } as const;

test.each<[string, Record<string, string>[], Context, string]>([
  ['the default', [], {}, 'restricted:latest assumed'],
  ['the editor setting', [], { setting }, 'baseline:v1.21 assumed'],
  ['the config over the setting', [], { setting, config }, 'restricted:v1.22 enforce'],
  ['the config in audit mode', [], { config: { ...config, mode: 'audit' } }, 'restricted:v1.22 audit'],
  ['a label over the config', [labels], { config }, 'baseline:v1.23 enforce'],
  ['flags over a label', [labels], { flags }, 'restricted:v1.24 enforce'],
  ['a Namespace without labels', [{}], {}, 'restricted:latest assumed'],
  ['nothing, with only a warn label', [{ warn: 'restricted' }], {}, 'privileged:latest enforce'],
  ["the cluster's default, with only a warn label", [{ warn: 'baseline' }], { config }, 'restricted:v1.22 enforce'],
  ['the strictest of two definitions', [labels, { enforce: 'restricted' }], {}, 'restricted:latest enforce'],
  ['a label over an unlabelled definition', [labels, {}], {}, 'baseline:v1.23 enforce'],
])('the standard is %s', (_, labelSets, context, expected) => {
  expect(heldTo(labelSets, context)).toBe(expected);
});

test('a stricter warn label adds audit findings, and repeats none of the enforced ones', () => {
  const source = [
    namespace('shop', { enforce: 'baseline', warn: 'restricted' }),
    inShop({ ...BARE_SPEC, hostPID: true }),
  ];
  const { findings, workloads } = analysed(source);
  expect(findings.map(({ rule, severity, mode }) => `${rule} ${severity} ${mode}`).sort()).toEqual([
    'allow-privilege-escalation warning audit',
    'capabilities warning audit',
    'host-namespaces error enforce',
    'run-as-non-root warning audit',
    'seccomp-profile warning audit',
  ]);
  expect(workloads[0]?.checks).toEqual(['hostNamespaces']);
});

test('a finding links to the label that set the level', () => {
  const { text, findings } = analysed([namespace('shop', { enforce: 'restricted' }), inShop()]);
  expect(findings[0]?.related?.span.start).toBe(text.indexOf('restricted'));
});

test('a resource without a namespace is in the one that the user names', () => {
  const source = [namespace('shop', { enforce: 'baseline' }), pod()];
  expect(analysed(source).findings).toHaveLength(4);
  expect(analysed(source, { defaultNamespace: 'shop' }).findings).toEqual([]);
});
