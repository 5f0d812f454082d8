// Text from a Secret goes through the real Helm and Kustomize, and comes out in nothing that Podmit says or stores.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { read, toYaml } from '../support/folder';
import { fluxKustomization, gitopsProject, helmRelease, object, source, chartOf } from '../support/gitops';
import { connect, eventually } from '../support/lsp';
import { deployment, restrictedSpec } from '../support/manifests';
import { chart } from '../support/render';

const LEAK = new RegExp(`hunter2|${btoa('hunter')}`, 'i');

const secret = (entries: Record<string, string>) =>
  object('v1', 'Secret', 's', {
    data: Object.fromEntries(Object.entries(entries).map(([key, text]) => [key, btoa(text)])),
  });
const substituting = (entries: Record<string, string>, files: Record<string, unknown>) => ({
  'secret.yaml': secret(entries),
  'sync.yaml': fluxKustomization('app', './app', { postBuild: { substituteFrom: [{ kind: 'Secret', name: 's' }] } }),
  ...files,
});
const releasing = (values: string, template: string) => ({
  ...chart('web', { 'templates/pod.yaml': template }),
  'secret.yaml': secret({ 'values.yaml': values }),
  'release.yaml': helmRelease({
    chart: { spec: { chart: './web', sourceRef: { kind: 'GitRepository', name: 'flux-system' } } },
    valuesFrom: [{ kind: 'Secret', name: 's' }],
  }),
});
const web = (image: string, name = 'web') =>
  deployment({ containers: [{ name: 'web', image }] }, { name, namespace: 'shop' });

const IN_IMAGE_AND_NAME = substituting(
  { HOST: 'Hunter2.test', NAME: 'hunter2-site', ON: 'true', PROFILE: 'RuntimeDefault' },
  { 'app/web.yaml': web('${HOST,,}/web:1', '${NAME}'), 'app/other.yaml': web('${NAME:0:7}', 'other') },
);

const PROJECTS: Record<string, Record<string, unknown>> = {
  'variables in an image and a name': IN_IMAGE_AND_NAME,
  'a variable in a release that it deploys': substituting(
    { URL: 'https://hunter2.test/charts', NAME: 'hunter2-site' },
    {
      'app/source.yaml': source('HelmRepository', { url: '${URL}' }),
      'app/release.yaml': helmRelease(chartOf('1.0.0'), '${NAME}'),
    },
  ),
  'a variable in a policy': substituting(
    { HOST: 'hunter2.test' },
    {
      'web.yaml': deployment(restrictedSpec(), { namespace: 'shop' }),
      'app/policy.yaml': object('kyverno.io/v1', 'Policy', 'hosts', {
        spec: {
          validationFailureAction: 'Enforce',
          rules: [
            {
              name: 'host',
              match: { any: [{ resources: { kinds: ['Pod'] } }] },
              validate: { message: 'Use ${HOST}.', pattern: { spec: { containers: [{ image: '${HOST}/*' }] } } },
            },
          ],
        },
      }),
    },
  ),
  'values that do not parse': releasing('password: *hunter2\n', toYaml(web('web:1'))),
  'a value that a chart refuses': releasing('password: hunter2!x\n', '{{ fail (print "bad: " .Values.password) }}'),
  'a value in an image': releasing('image: hunter2/web\n', toYaml(web('{{ .Values.image }}'))),
  'a literal that Kustomize refuses': {
    'kustomization.yaml': { secretGenerator: [{ name: 's', literals: ['A=hunter2-a', 'hunter2-b'] }] },
  },
  'a Secret that Kustomize copies': {
    'web.yaml': web('web:1'),
    'secret.yaml': object('v1', 'Secret', 's', { stringData: { image: 'hunter2/web' } }),
    'kustomization.yaml': {
      resources: ['web.yaml', 'secret.yaml'],
      replacements: [
        {
          source: { kind: 'Secret', fieldPath: 'stringData.image' },
          targets: [{ select: { kind: 'Deployment' }, fieldPaths: ['spec.template.spec.containers.0.image'] }],
        },
      ],
    },
  },
};

const COMMANDS = [
  'check --images --fetch',
  'check --images --format json',
  'check --images --format sarif',
  'check --images --format github',
  'check --images --format markdown',
  'check --images --write-baseline known',
  'namespaces',
  'namespaces --format json',
  'fix --diff',
  'fix --diff --format json',
];

test.each(Object.keys(PROJECTS))('the command shows and stores nothing of %s', async (name) => {
  const project = gitopsProject(PROJECTS[name]!);
  let all = '';
  for (const command of COMMANDS) {
    const { stdout, stderr } = await project.text(...command.split(' '));
    all += stdout + stderr;
  }
  const cache = project.env.PODMIT_CACHE_DIR;
  const cached = fs.readdirSync(cache, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  all += read(project.cwd, 'known') + cached.map((entry) => read(path.join(entry.parentPath, entry.name))).join();
  expect(all).toContain('***');
  expect(all.split('\n').filter((line) => LEAK.test(line))).toEqual([]);
  expect((await project.run('check', '--images', '--baseline', 'known')).code).not.toBe(1);
});

test('common values in a Secret leave messages as they are', async () => {
  const { findings } = await gitopsProject(IN_IMAGE_AND_NAME).check();
  const messages = findings.map(({ message }) => message).join('\n');
  expect(messages).toMatch(/runAsNonRoot.*true/);
  expect(messages).toContain('RuntimeDefault');
});

test('the editor shows nothing of a Secret', async () => {
  const client = await connect(IN_IMAGE_AND_NAME, { initializationOptions: { customMessages: true } });
  await client.open('app/web.yaml');
  await client.open('secret.yaml');
  await eventually(async () => expect(await client.hover('secret.yaml', btoa('Hunter2.test'))).toContain('***/web:1'));
  const titles = (await client.actions('app/web.yaml', 'name: web')).map(({ title }) => title);
  expect(titles).toContainEqual(expect.stringContaining('Make *** restricted'));
  const overview = await client.connection.sendRequest('podmit/overview');
  const outcome = await client.run('podmit.makeRestricted', [client.uriOf('app/web.yaml')]);
  expect(outcome).toContain('Fixed Deployment ***');
  const withoutHandles = (key: string, value: unknown) => (key === 'id' || key === 'fix' ? undefined : value);
  const shown = [titles, overview, outcome, client.published, client.others];
  expect(JSON.stringify(shown, withoutHandles)).not.toMatch(LEAK);
});
