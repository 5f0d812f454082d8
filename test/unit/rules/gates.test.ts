// LimitRanges, quotas and references. The integration suite holds their verdicts against a real cluster.
import { describe, expect, test } from 'vitest';
import { analyse } from '../../../server/src/engine/analyse';
import { stateOf, verdictOfWorkload } from '../../../server/src/engine/verdict';
import { analysed, bulkFix, type Context, offers, underlined } from '../../support/engine';
import { bounded, deployment, limitRange, named, quota, statefulSet } from '../../support/gates';
import { admissionPolicy, house, patching, under } from '../../support/pod-policies';

const OPEN: Context = { config: { level: 'privileged' }, defaultNamespace: 'shop' };
const said = (objects: object[], context = OPEN) => analysed(objects, context).findings.map(({ message }) => message);
const modes = (objects: object[], context = OPEN) => analysed(objects, context).findings.map(({ mode }) => mode);
const state = (objects: object[], context = OPEN) =>
  stateOf(verdictOfWorkload(analysed(objects, context).workloads[0]!));

describe('limit-range', () => {
  const max = limitRange({ max: { memory: '1Gi' } });

  test('is on the value, links to the LimitRange, and refuses the workload', () => {
    const objects = [max, deployment(bounded({ limits: { memory: '2Gi' } }))];
    const { text, findings } = analysed(objects, OPEN);
    expect(underlined(objects, OPEN)).toEqual(['limit-range: 2Gi']);
    expect(said(objects)).toEqual(['Container "web": maximum memory usage per Container is 1Gi, but limit is 2Gi.']);
    expect(text.slice(findings[0]!.related!.span.start, findings[0]!.related!.span.end)).toBe('sizes');
    expect(state(objects)).toBe('refused');
  });

  test('the lightbulb moves a limit and its request to the bound, and the bulk fix does not', async () => {
    const objects = [max, deployment(bounded({ requests: { memory: '1500Mi' }, limits: { memory: '2Gi' } }))];
    const [fix, ...others] = await offers(objects, OPEN);
    expect(others).toEqual([]);
    expect(fix!.title).toContain('Set the memory request and limit to 1Gi');
    expect(analysed(fix!.text, OPEN).findings).toEqual([]);
    expect((await bulkFix(objects, OPEN)).edits).toEqual([]);
  });

  test('a request that is a copy of the limit is shown on the limit', () => {
    const objects = [limitRange({ min: { cpu: '200m' } }), deployment(bounded({ limits: { cpu: '100m' } }))];
    expect(underlined(objects, OPEN)).toEqual(['limit-range: 100m']);
  });

  test('a default limit below the request is shown on the request', () => {
    const objects = [limitRange({ default: { cpu: '500m' } }), deployment(bounded({ requests: { cpu: '700m' } }))];
    expect(underlined(objects, OPEN)).toEqual(['limit-range: 700m']);
    expect(said(objects)[0]).toContain(
      'less than or equal to cpu limit of 500m. LimitRange "sizes" supplies the limit.',
    );
  });

  test('a refusal that depends on which of two LimitRanges comes first is assumed', () => {
    const ranges = ['500m', '2'].map((cpu, index) => limitRange({ default: { cpu } }, `sizes-${index}`));
    const asking = (cpu: string) => deployment(bounded({ requests: { cpu } }));
    expect(modes([...ranges, asking('1')])).toEqual(['assumed']);
    expect(modes([...ranges.toReversed(), asking('1')])).toEqual(['assumed']);
    expect(modes([...ranges, asking('3')])).toEqual(['enforce']);
  });

  test('the link follows a LimitRange that typing has moved', () => {
    const before = analysed([deployment(bounded({ limits: { memory: '2Gi' } })), max], OPEN);
    const text = before.text.replace('kind: LimitRange', '# A comment.\nkind: LimitRange');
    const { span } = analyse(text, before.inputs.environment, before.inputs.options, before).findings[0]!.related!;
    expect(text.slice(span.start, span.end)).toBe('sizes');
  });

  test('bounds a claim', () => {
    const objects = [limitRange({ type: 'PersistentVolumeClaim', max: { storage: '10Gi' } }), statefulSet('20Gi')];
    expect(underlined(objects, OPEN)).toEqual(['limit-range: 20Gi']);
  });

  test('holds only in its own namespace', () => {
    const elsewhere = { ...max, metadata: { name: 'sizes', namespace: 'bank' } };
    expect(said([elsewhere, deployment(bounded({ limits: { memory: '2Gi' } }))])).toEqual([]);
  });

  test('a variable for an amount is no refusal and no pass', () => {
    const objects = [max, deployment(bounded({ limits: { memory: '${MEMORY}' } }))];
    expect(said(objects)).toEqual([]);
    expect(state(objects)).toBe('not-checked');
  });
});

describe('resource-quota', () => {
  const cpu = quota({ hard: { 'requests.cpu': '2' } });
  const asking = (amount: string) => bounded({ requests: { cpu: amount } });

  test('names the container that leaves out an amount, unless a LimitRange supplies it', () => {
    const workload = deployment({ ...asking('1'), initContainers: [{ name: 'migrate', image: 'migrate:1' }] });
    expect(underlined([cpu, workload], OPEN)).toEqual(['resource-quota: migrate']);
    expect(said([cpu, workload])).toEqual(['Failed quota: budget: must specify requests.cpu for: migrate.']);
    expect(said([cpu, limitRange({ max: { cpu: '1' } }), workload])).toEqual([]);
  });

  test('is on the replicas if one fits, and otherwise on the amount', () => {
    expect(said([cpu, deployment(asking('1'), { replicas: 2 })])).toEqual([]);
    expect(underlined([cpu, deployment(asking('1'), { replicas: 3 })], OPEN)).toEqual(['resource-quota: 3']);
    expect(said([cpu, deployment(asking('1'), { replicas: 3 })])).toEqual([
      'Exceeded quota: budget, requested: requests.cpu=1, used: requests.cpu=2, limited: requests.cpu=2. Only 2 of its 3 pods can be created.',
    ]);
    expect(underlined([cpu, deployment(asking('2001m'))], OPEN)).toEqual(['resource-quota: 2001m']);
    expect(said([cpu, deployment(asking('2001m'), { replicas: 0 })])).toEqual([]);
  });

  test('counts the claims of every replica', () => {
    const storage = quota({ hard: { 'requests.storage': '50Gi' } });
    expect(said([storage, statefulSet('20Gi', { replicas: 2 })])).toEqual([]);
    expect(underlined([storage, statefulSet('20Gi', { replicas: 3 })], OPEN)).toEqual(['resource-quota: 3']);
  });

  test('counts a container that a mutation adds, with the defaults that it then gets', () => {
    const proxy = { name: 'proxy', image: 'proxy:1' };
    const context = under(house(patching({ op: 'add', path: '/spec/containers/-', value: proxy })));
    const workload = deployment(asking('1500m'));
    expect(said([cpu, workload], context)).toEqual([expect.stringContaining('must specify requests.cpu for: proxy')]);
    expect(said([cpu, limitRange({ defaultRequest: { cpu: '1' } }), workload], context)).toEqual([
      expect.stringContaining('requested: requests.cpu=2500m'),
    ]);
  });

  test("leaves an operator's pod unchecked if no LimitRange supplies what it demands", () => {
    const database = { ...named('postgresql.cnpg.io/v1', 'Cluster', 'db'), spec: { instances: 1 } };
    expect(said([cpu, database])).toEqual([expect.stringContaining('ResourceQuota "budget"')]);
    expect(said([cpu, limitRange({ max: { cpu: '1' } }), database])).toEqual([]);
  });
});

describe('missing-reference', () => {
  const account = named('v1', 'ServiceAccount', 'report-runner');
  const listed = { ...OPEN, recorded: ['ServiceAccount', 'PriorityClass', 'RuntimeClass'].map((kind) => ({ kind })) };

  test('without a snapshot, is a note for a near name only', () => {
    const near = [account, deployment({ serviceAccountName: 'reports-runner' })];
    expect(analysed(near, OPEN).findings).toMatchObject([{ rule: 'missing-reference', severity: 'info' }]);
    expect(state(near)).toBe('admitted');
    expect(said([account, deployment({ serviceAccountName: 'builder' })])).toEqual([]);
  });

  test.each([{ serviceAccountName: 'builder' }, { priorityClassName: 'high' }, { runtimeClassName: 'kata' }])(
    'with a snapshot that lists them, %j is assumed',
    (spec) => {
      expect(modes([account, deployment(spec)], listed)).toEqual(['assumed']);
      expect(state([account, deployment(spec)], listed)).toBe('refused');
    },
  );

  test.each([
    { serviceAccountName: 'report-runner' },
    { serviceAccountName: 'default' },
    { serviceAccountName: '${ACCOUNT}' },
    { priorityClassName: 'system-node-critical' },
  ])('%j is not missing', (spec) => {
    expect(said([account, deployment(spec)], listed)).toEqual([]);
  });
});

test('a pod that contradicts its class is invalid, and one that repeats it is not', () => {
  const critical = (priority: number) => [deployment({ priorityClassName: 'system-cluster-critical', priority })];
  expect(underlined(critical(5), OPEN)).toEqual(['invalid-value: 5']);
  expect(said(critical(2_000_000_000))).toEqual([]);
  expect(modes([deployment({ priority: 5 })])).toEqual(['assumed']);
});

describe('what policies see', () => {
  const judged = (expression: string, objects: object[], spec?: object) =>
    analysed(objects, under(admissionPolicy(expression, spec)));
  const messages = (...given: Parameters<typeof judged>) => judged(...given).findings.map(({ message }) => message);
  const of = (apiGroup: string, resource: string) => ({
    matchConstraints: {
      resourceRules: [{ apiGroups: [apiGroup], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource] }],
    },
  });

  test.each([
    [
      'object.spec.volumes.all(v, has(v.emptyDir))',
      'ServiceAccount "default" adds spec.volumes[0] (kube-api-access-xxxxx).',
    ],
    [
      'object.spec.tolerations.all(t, t.key == "own")',
      'The API server adds spec.tolerations[0] (node.kubernetes.io/not-ready).',
    ],
    ['object.spec.containers[0].resources.limits.cpu == "1"', 'LimitRange "sizes" adds resources.limits.cpu.'],
    ['!has(object.metadata.ownerReferences)', "The Deployment's controller adds metadata.ownerReferences."],
  ])('a failure of %s says where the field came from', (expression, origin) => {
    expect(messages(expression, [limitRange({ default: { cpu: 2 } }), deployment()])).toEqual([
      expect.stringContaining(origin),
    ]);
  });

  test('a field that nothing adds is not put down to a plugin', () => {
    const objects = [limitRange({ default: { cpu: 2 } }), deployment()];
    expect(messages('has(object.spec.containers[0].resources.limits.memory)', objects)).toEqual([
      expect.not.stringContaining('adds'),
    ]);
  });

  test("a ReplicaSet's labels are those of the template", () => {
    const [finding] = judged('object.metadata.labels.app == "db"', [deployment()], of('apps', 'replicasets')).findings;
    expect(finding!.message).toMatch(/^Its ReplicaSet: /);
    expect(finding!.field!.path).toEqual(['spec', 'template', 'metadata', 'labels', 'app']);
  });

  test.each([
    ['object.metadata.labels["pod-template-hash"].matches("^[a-z]")', {}, ['unknown']],
    ['object.metadata.labels["pod-template-hash"] != ""', {}, []],
    ['object.metadata.name.startsWith("web-")', {}, []],
    ['object.spec.priority < 1000', { priorityClassName: 'unseen' }, ['unknown']],
    ['object.spec.priority < 1000', { priorityClassName: 'system-node-critical' }, ['fail']],
    ['has(object.spec.containers)', { priorityClassName: 'unseen' }, []],
  ])('%s with %j gives %j', (expression, spec, results) => {
    expect(judged(expression, [deployment(spec)]).workloads[0]!.policies.map(({ result }) => result)).toEqual(results);
  });

  test("Kyverno does not see a Deployment's ReplicaSet", () => {
    const rule = {
      match: { any: [{ resources: { kinds: ['ReplicaSet'] } }] },
      validate: { pattern: { metadata: { labels: { team: '?*' } } } },
    };
    expect(analysed(deployment(), under(house(rule))).workloads[0]!.policies).toEqual([]);
  });
});
