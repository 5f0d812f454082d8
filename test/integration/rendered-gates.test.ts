// LimitRanges and quotas that charts and overlays deploy, with real Helm and Kustomize.
import { expect, test } from 'vitest';
import { toYaml } from '../support/folder';
import { bounded, deployment, limitRange, quota } from '../support/gates';
import { gitopsProject } from '../support/gitops';
import { chart } from '../support/render';

const WEB = deployment(bounded({ limits: { memory: '2Gi' } }));

test("an overlay's LimitRange holds in the overlay's namespace, and the finding links to its base", async () => {
  const project = gitopsProject({
    'base/kustomization.yaml': { resources: ['sizes.yaml'] },
    'base/sizes.yaml': limitRange({ max: { memory: '1Gi' } }),
    'tenant/kustomization.yaml': { namespace: 'shop', resources: ['../base'] },
    'shop.yaml': { ...WEB, metadata: { name: 'web', namespace: 'shop' } },
    'bank.yaml': { ...WEB, metadata: { name: 'web', namespace: 'bank' } },
  });
  expect((await project.check('--level', 'baseline', 'shop.yaml', 'bank.yaml')).findings).toMatchObject([
    { rule: 'limit-range', mode: 'enforce', path: 'shop.yaml', related: { path: 'base/sizes.yaml' } },
  ]);
});

test("a chart's replicas exceed its quota on the value that sets them", async () => {
  const project = gitopsProject(
    chart('web', {
      'values.yaml': { replicas: 3 },
      'templates/budget.yaml': toYaml(quota({ hard: { 'limits.memory': '4Gi' } })),
      'templates/web.yaml': toYaml({ ...WEB, spec: { ...WEB.spec, replicas: 'COUNT' } }).replace(
        'COUNT',
        '{{ .Values.replicas }}',
      ),
    }),
  );
  expect((await project.check('--level', 'baseline')).findings).toMatchObject([
    {
      rule: 'resource-quota',
      mode: 'enforce',
      path: 'web/values.yaml',
      related: { path: 'web/templates/budget.yaml' },
    },
  ]);
});
