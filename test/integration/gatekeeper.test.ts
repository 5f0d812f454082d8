// Gatekeeper's Rego, compiled by the real `opa`.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import which from 'which';
import { podmit, report } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { constraint, rego, template } from '../support/gatekeeper';
import { connect, expectRules } from '../support/lsp';
import { BARE_SPEC, deployment, pod } from '../support/manifests';

const LENIENT = { '.podmit.yaml': { podSecurity: { level: 'privileged' } } };
const EACH = 'c := input.review.object.spec.containers[_]';
const REPOS = rego(
  EACH,
  'not strings.any_prefix_match(c.image, input.parameters.repos)',
  'msg := sprintf("%v is not from %v", [c.name, input.parameters.repos])',
);
const PROJECT = {
  ...LENIENT,
  'policy.yaml': toYaml(template('Repos', REPOS), constraint('Repos', { parameters: { repos: ['ours/'] } })),
  'app.yaml': deployment(BARE_SPEC, { namespace: 'shop' }),
};

const EXPRESSIONS = [
  'sprintf("%v %v %v %v", [{"b", "a"}, {"z": [1, 2.5], "y": null}, set(), true])',
  'sprintf("%s %d %q %.2f 100%%", ["ü", 3, "b", 1.5])',
  'sprintf("%s %d %v", [1, "a"])',
  'sprintf("%v", ["a", 2])',
  'regex.replace("a-b", `(\\w)-(\\w)`, "$2$1")',
  'concat(",", regex.find_n("[a-c]", "abc", 2))',
  'sprintf("%v %v", [units.parse("2Gi"), units.parse("250m")])',
  'sprintf("%v %v", [strings.any_suffix_match({"ab", "c"}, "b"), strings.count("aaa", "a")])',
];

/** Each has a namespace of its own, with one Deployment in it. */
const CASES = {
  privileged: rego(EACH, 'c.securityContext.privileged', 'msg := sprintf("%v (%v) is privileged", [c.name, c.image])'),
  limits: rego(EACH, 'not c.resources.limits', 'msg := "no limits"'),
  host: rego('input.review.object.spec.hostPID', 'msg := sprintf("%v shares", [input.review.object.metadata.name])'),
  modern: {
    code: [
      {
        engine: 'Rego',
        source: {
          version: 'v1',
          rego: 'package a.b\nimport data.lib.words\nviolation contains {"msg": words.no} if input.review.namespace == "modern"\n',
          libs: ['package lib.words\nno := "refused"\n'],
        },
      },
    ],
  },
  keywords: { rego: 'package a\nimport rego.v1\nviolation contains {"msg": "no"} if "x" in ["y"]\n' },
  inventory: rego('data.inventory.cluster[_]', 'msg := "taken"'),
  unreached: rego('input.review.operation == "UPDATE"', 'data.inventory.cluster[_]', 'msg := "taken"'),
  provider: rego('external_data({"provider": "a", "keys": []}).errors[_]', 'msg := "no"'),
  sender: rego('input.review.userInfo.username == "a"', 'msg := "no"'),
  environment: rego('msg := opa.runtime().env.HOME'),
  endless: rego('n := numbers.range(1, 2000)', 'n[_] == n[_] + n[_] + 5000', 'msg := "no"'),
  greedy: rego('a := concat("", ["0123456789" | numbers.range(1, 9999)[_]])', 'msg := replace(a, "0", a)'),
  variable: rego(EACH, 'c.securityContext.runAsUser == 0', 'msg := "no"'),
};

describe('in one project', () => {
  const spec = {
    hostPID: true,
    containers: [
      { name: 'web', image: 'web:1', resources: { limits: { cpu: '1' } }, securityContext: { privileged: true } },
      { name: 'side', image: 'side:1', securityContext: { privileged: true, runAsUser: '${UID}' } },
    ],
  };
  const files = Object.entries(CASES).flatMap(([name, target]) => {
    const kind = `K${name}`;
    const policy = toYaml(template(kind, target), constraint(kind, { match: { namespaces: [name] } }));
    return [
      [`policies/${name}.yaml`, policy],
      [`${name}.yaml`, deployment(spec, { namespace: name })],
    ];
  });
  let cwd: string;
  let found: Awaited<ReturnType<typeof report>>;
  beforeAll(async () => {
    cwd = folder({ ...LENIENT, ...Object.fromEntries(files) });
    found = await report(['check'], { cwd });
  }, 120_000);
  const findingsIn = (name: string) => found.findings.filter((one) => one.path === `${name}.yaml`);

  test.each([
    ['privileged', ['privileged: true', 'privileged: true']],
    ['limits', ['- name: side']],
    ['host', ['hostPID: true']],
    ['keywords', []],
    ['unreached', []],
  ])('%s underlines %j', (name, expected) => {
    const lines = read(cwd, `${name}.yaml`).split('\n');
    const shown = findingsIn(name).map(({ rule, line }) => `${rule} ${lines[line - 1]?.trim()}`);
    expect(shown).toEqual(expected.map((line) => `policy-violation ${line}`));
  });

  test.each([
    ['inventory', 'data.inventory'],
    ['provider', 'external data'],
    ['sender', 'who sends'],
    ['environment', 'opa.runtime'],
    ['endless', 'more work'],
    ['greedy', 'than Podmit allows'],
    ['variable', 'a variable stands for'],
  ])('%s has no result', (name, why) => {
    expect(findingsIn(name)).toMatchObject([{ rule: 'policy-unsupported', message: expect.stringContaining(why) }]);
  });

  test('Rego v1 is run with its libraries', () => {
    expect(findingsIn('modern')).toMatchObject([
      { rule: 'policy-violation', message: expect.stringMatching(/refused/i) },
    ]);
  });

  test('no template is taken for broken', () => {
    expect(found.findings.filter((one) => one.path.startsWith('policies/'))).toEqual([]);
  });
});

test('the functions that Podmit supplies give what opa gives', async () => {
  const joined = `concat(" | ", [${EXPRESSIONS.join(', ')}])`;
  const expected = execFileSync('opa', ['eval', '--format=raw', joined], { encoding: 'utf8' }).trim();
  const policy = toYaml(template('Prints', rego(`msg := ${joined}`)), constraint('Prints'));
  const { findings } = await report(['check'], { cwd: folder({ ...LENIENT, 'policy.yaml': policy, 'a.yaml': pod() }) });
  expect(findings).toMatchObject([{ message: expect.stringContaining(expected) }]);
});

test.each([
  [{ rego: REPOS.rego.replace('not strings', 'not := strings') }, 'not := strings'],
  [{ rego: REPOS.rego.replace('sprintf', 'sprint') }, 'msg := sprint('],
  [{ ...REPOS, libs: ['package lib.a\n\nb { unbound > 1 }\n'] }, 'b { unbound'],
])('mistake %# in the Rego is shown on its line', async (target, start) => {
  const text = toYaml(pod(), template('Repos', target));
  const { findings } = await report(['check'], { cwd: folder({ ...LENIENT, 'policy.yaml': text }) });
  expect(findings).toMatchObject([{ rule: 'policy-invalid', message: expect.stringContaining(`line "${start}`) }]);
  expect(findings[0]?.message).not.toMatch(/\^|error limit/);
  const [{ line, column }] = findings as [(typeof findings)[number]];
  expect(text.split('\n')[line - 1]?.slice(column - 1, column - 1 + start.length)).toBe(start);
});

/** An `opa` that notes its calls. */
async function watchedOpa() {
  const bin = folder({ calls: '' });
  const script = `#!/bin/sh\necho "$1" >> '${bin}/calls'\nexec '${await which('opa')}' "$@"\n`;
  fs.writeFileSync(path.join(bin, 'opa'), script, { mode: 0o755 });
  return { env: { PATH: bin + path.delimiter + process.env.PATH }, calls: () => read(bin, 'calls') };
}

test('a template is compiled once, and without opa the note says what to install', async () => {
  const { env, calls } = await watchedOpa();
  const options = { cwd: folder(PROJECT), env: { ...env, PODMIT_CACHE_DIR: folder() } };
  const refused = { code: 1, stdout: expect.stringContaining('web is not from ["ours/"]') };
  expect(await podmit(['check'], options)).toMatchObject(refused);
  expect(await podmit(['check'], options)).toMatchObject(refused);
  expect(calls().match(/build/g)).toHaveLength(1);
  expect(await podmit(['check'], { cwd: options.cwd, env: { PATH: folder() } })).toMatchObject({
    code: 3,
    stdout: expect.stringContaining('opa was not found on the PATH. Install it.'),
  });
});

test('the workloads of an overlay are judged by the template that it deploys', async () => {
  const cwd = folder({ ...PROJECT, 'kustomization.yaml': { resources: ['policy.yaml', 'app.yaml'] } });
  const { findings } = await report(['check'], { cwd });
  expect(findings).toMatchObject([{ rule: 'policy-violation', path: 'app.yaml' }]);
});

test('fix makes no change that a constraint refuses', async () => {
  const refusing = rego('input.review.object.spec.securityContext.seccompProfile', 'msg := "no profiles"');
  const policy = toYaml(template('Profiles', refusing), constraint('Profiles'));
  const cwd = folder({ 'policy.yaml': policy, 'app.yaml': pod() });
  const { stdout, stderr } = await podmit(['fix', 'app.yaml'], { cwd });
  expect(stdout + stderr).toContain('the result would fail the Profiles profiles');
  expect(read(cwd, 'app.yaml')).not.toContain('seccompProfile');
});

test('the editor follows edits to the workload and to the Rego', async () => {
  const client = await connect(PROJECT);
  await client.open('app.yaml');
  await expectRules(client, 'app.yaml', 'policy-violation');
  const from = client.published.length;
  await client.replace('app.yaml', 'web:1', 'ours/web:1');
  await expectRules(client, 'app.yaml');
  // The thread that answers keystrokes has the module too, and so never says that it has no result.
  expect(client.published.slice(from).flatMap(({ diagnostics }) => diagnostics)).toEqual([]);
  await client.open('policy.yaml');
  await client.replace('policy.yaml', 'not strings', 'strings');
  await expectRules(client, 'app.yaml', 'policy-violation');
});

test('opa is not run in a workspace that is not trusted', async () => {
  const { env, calls } = await watchedOpa();
  const client = await connect(PROJECT, { env, initializationOptions: { trusted: false } });
  await client.open('app.yaml');
  await expectRules(client, 'app.yaml', 'policy-unsupported');
  expect(calls()).toBe('');
});

test('a template with a mistake in its Rego is named once, and leaves no note on a workload', async () => {
  const cwd = folder({ ...PROJECT, 'policy.yaml': PROJECT['policy.yaml'].replace('sprintf', 'sprint') });
  const [all, one] = await Promise.all([report(['check'], { cwd }), podmit(['check', 'app.yaml'], { cwd })]);
  expect(all).toMatchObject({ code: 1, findings: [{ rule: 'policy-invalid', path: 'policy.yaml' }] });
  expect(one).toMatchObject({ code: 3, stdout: expect.stringContaining('repos (policy.yaml) has a mistake') });
  expect(one.stdout).not.toContain('policy-unsupported');
});

test('the editor finds an opa that is installed while it runs', async () => {
  const bin = folder();
  const client = await connect(PROJECT, { env: { PATH: bin } });
  await client.open('app.yaml');
  await expectRules(client, 'app.yaml', 'policy-unsupported');
  fs.symlinkSync(await which('opa'), path.join(bin, 'opa'));
  await client.replace('app.yaml', 'web:1', 'web:2');
  await expectRules(client, 'app.yaml', 'policy-violation');
});
