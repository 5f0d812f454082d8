import Ajv from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { describe, expect, test } from 'vitest';
import { podmit } from '../support/command';
import { folder, read, toYaml } from '../support/folder';
import { BARE_SPEC, MISSING_RULES, namespace, pod, podText, restrictedSpec } from '../support/manifests';

const check = async (files: Record<string, unknown>, format: string) =>
  (await podmit(['check', '--format', format], { cwd: folder(files) })).stdout;

describe('SARIF', () => {
  const sarif = async (files: Record<string, unknown>) => JSON.parse(await check(files, 'sarif'));
  const fingerprints = async (text: string): Promise<string[]> =>
    (await sarif({ 'web.yaml': text })).runs[0].results.map(
      (result: { partialFingerprints: Record<string, string> }) => result.partialFingerprints['podmit/v1'],
    );

  test('is valid against the 2.1.0 schema, and each result leads to its rule and help', async () => {
    const log = await sarif({
      'name space.yaml': namespace('shop', { enforce: 'restricted', 'istio-injection': 'enabled' }),
      'web #1.yaml': pod(BARE_SPEC, { namespace: 'shop' }),
      'unmarked.yaml': Buffer.from(toYaml(pod()), 'utf16le'),
    });
    const schema = JSON.parse(read('node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json'));
    const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);
    expect(validate(log) || validate.errors).toBe(true);
    expect(validate({ ...log, runs: [{}] })).toBe(false);

    const [{ results, tool }] = log.runs;
    expect(results).toHaveLength(7);
    for (const { ruleId, ruleIndex } of results) {
      expect(tool.driver.rules[ruleIndex]).toMatchObject({
        id: ruleId,
        help: { markdown: expect.stringContaining('## Fix') },
        properties: {
          tags: expect.arrayContaining(['security']),
          'security-severity': expect.stringMatching(/^\d\.\d$/),
        },
      });
    }
    expect(results.at(-1).locations[0].physicalLocation.artifactLocation.uri).toBe('web%20%231.yaml');
  });

  test('fingerprints are distinct, and survive moved lines and reordered containers', async () => {
    const containers = ['a', 'b'].map((name) => ({ name, image: 'web:1' }));
    const before = await fingerprints(toYaml(pod({ containers })));
    const after = await fingerprints(`# moved\n\n${toYaml(pod({ containers: containers.toReversed() }))}`);
    expect(new Set(before).size).toBe(before.length);
    expect(after.toSorted()).toEqual(before.toSorted());
  });
});

test('GitHub annotations escape their properties and messages', async () => {
  const source = podText('containers: [{ name: "50%\\n::error::x", securityContext: { privileged: true } }]');
  const [annotation, ...rest] = (await check({ 'a,b.yaml': source }, 'github')).trimEnd().split('\n');
  expect(annotation).toMatch(
    /^::warning title=podmit \(privileged\),file=a%2Cb\.yaml,line=5,endLine=5,col=\d+,endColumn=\d+::a,b\.yaml:5:\d+: Container "50%25%0A::error::x"/,
  );
  expect(rest.filter((line) => !line.startsWith('podmit: '))).toEqual([]);
});

test('GitHub gets one annotation for each place, and those that block first', async () => {
  const output = await check(
    {
      'a.yaml': pod(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'lab' }),
      'b.yaml': pod(),
      'lab.yaml': namespace('lab', { warn: 'baseline' }),
    },
    'github',
  );
  const annotations = output.split('\n').filter((line) => line.startsWith('::'));
  expect(
    annotations.map((line) => decodeURIComponent(/title=(.*),file=([^,]*)/.exec(line)!.slice(1).join(' '))),
  ).toEqual([`podmit (${MISSING_RULES.join(', ')}) b.yaml`, 'podmit (host-namespaces) a.yaml']);
  expect(annotations[0]!.split('%0A')).toEqual([
    expect.stringMatching(/::b\.yaml:7:13: .*allowPrivilegeEscalation/),
    ...['capabilities.drop', 'runAsNonRoot', 'seccompProfile'].map((setting) => expect.stringContaining(setting)),
    expect.stringMatching(/^The cluster may refuse this pod\. The level .*"runAsNonRoot != true", "seccompProfile"\.$/),
  ]);
});

test('an image that is in no file is named, and still has the physical location that GitHub demands', async () => {
  const verify = async (format: string) => (await podmit(['verify', '--image', 'Web::1', '--format', format])).stdout;
  expect(await verify('github')).toMatch(/^::notice title=podmit \(image-unverifiable\)::Web::1: /);
  expect(JSON.parse(await verify('sarif')).runs[0].results[0].locations).toMatchObject([
    { logicalLocations: [{ name: 'Web::1' }], physicalLocation: { region: { startLine: 1 } } },
  ]);
});

describe('in a folder of a repository', () => {
  const inFolder = (format: string, text = toYaml(pod())) =>
    podmit(['check', '--format', format], { cwd: `${folder({ '.git/HEAD': '', 'apps/web.yaml': text })}/apps` });

  test('concise has one line for each finding, and its summary goes to standard error', async () => {
    const { stdout, stderr } = await inFolder('concise');
    expect(stdout).toMatch(/^(?:web\.yaml:7:13: warning\[[a-z-]+\]: .+\n){4}$/);
    expect(stderr).toContain('Checked 1 workload');
  });

  test("the formats of code hosts have paths from the repository's root", async () => {
    expect((await inFolder('github')).stdout).toMatch(/file=apps\/web\.yaml,.*::apps\/web\.yaml:7:13: /);
    expect((await inFolder('sarif')).stdout).toContain('"uri": "apps/web.yaml"');
    expect(JSON.parse((await inFolder('gitlab')).stdout)[0]).toEqual({
      description: expect.stringContaining('allowPrivilegeEscalation'),
      check_name: 'allow-privilege-escalation',
      fingerprint: expect.any(String),
      severity: 'major',
      location: { path: 'apps/web.yaml', lines: { begin: 7 } },
    });
  });

  test("GitLab's fingerprints are distinct, and survive moved lines", async () => {
    const fingerprints = async (text: string): Promise<string[]> =>
      JSON.parse((await inFolder('gitlab', text)).stdout).map(
        ({ fingerprint }: { fingerprint: string }) => fingerprint,
      );
    const before = await fingerprints(toYaml(pod(), pod()));
    expect(new Set(before).size).toBe(8);
    expect(await fingerprints(`# moved\n${toYaml(pod(), pod())}`)).toEqual(before);
  });
});
