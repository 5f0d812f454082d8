import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import { podmit } from '../support/command';
import { folder, toYaml } from '../support/folder';
import { namespace, pod, restrictedSpec } from '../support/manifests';

const markdown = async (files: Record<string, unknown>, below = '') =>
  podmit(['check', '--format', 'markdown'], { cwd: `${folder({ '.git/HEAD': '', ...files })}/${below}` });
const render = (text: string) => new MarkdownIt({ html: true, linkify: true }).render(text);
const withoutTags = (html: string) =>
  html
    .replace(/<[^>]*>/g, '')
    .replace(/&(quot|lt|gt|amp);/g, (_, name: string) => ({ quot: '"', lt: '<', gt: '>' })[name] ?? '&');

/** The text of each cell, as a reader sees it. */
const rowsOf = (text: string) =>
  Array.from(render(text).matchAll(/<tr>([^]*?)<\/tr>/g), ([, row]) =>
    Array.from(row!.matchAll(/<t[dh]>(.*?)<\/t[dh]>/g), ([, cell]) => withoutTags(cell!)),
  );

const UNFETCHED = { 'remote/kustomization.yaml': { resources: ['https://127.0.0.1:1/a.yaml'] } };

test('a clean project gets no table', async () => {
  expect(await markdown({ 'web.yaml': pod(restrictedSpec()) })).toMatchObject({
    code: 0,
    stdout: '## Podmit: Nothing blocks\n\n### Summary\n\n- Checked 1 workload in 1 file: no findings.\n',
  });
});

test('each cluster has its own verdict on a workload, and those that agree share a row', async () => {
  const clusters = Object.fromEntries(['a', 'b', 'lab'].map((name) => [name, { paths: ['apps', name] }]));
  const { code, stdout } = await markdown({
    '.podmit.yaml': { clusters, podSecurity: { level: 'baseline' } },
    'apps/web.yaml': pod(restrictedSpec({ spec: { hostPID: true } }), { namespace: 'shop' }),
    'a/ns.yaml': namespace('shop'),
    'b/ns.yaml': namespace('shop'),
    'lab/ns.yaml': namespace('shop', { enforce: 'privileged', warn: 'baseline' }),
  });
  const head = ['Cluster', 'Workload', 'Namespace', 'Result', 'Findings'];
  const findings = expect.stringMatching(/^apps\/web\.yaml:\d+:12host-namespaces: The pod shares/);
  expect(rowsOf(stdout)).toEqual([
    head,
    ['a, b', 'Pod web', 'shop', 'error: Namespace shop refuses this pod 1', findings],
    head,
    ['lab', 'Pod web', 'shop', 'warning: Namespace shop admits this pod, but reports it 2', findings],
  ]);
  expect(stdout).toMatch(/^## Podmit: 1 finding blocks\n\n### Blocks\n[^]*### Does not block\n/);
  expect(stdout).toMatch(/<sup>2<\/sup> The level .* from the warn label of namespace shop\. `lab\/ns\.yaml:\d+`/);
  expect(code).toBe(1);
});

test("what went unchecked is shown, with paths from the repository's root", async () => {
  const { code, stdout } = await markdown(UNFETCHED, 'remote');
  expect(stdout).toMatch(/^## Podmit: Nothing blocks, but not everything was checked\n\n### Not checked\n/);
  expect(rowsOf(stdout)[1]![3]).toMatch(/^remote\/kustomization\.yaml:2:5not-rendered: .*has not been fetched/);
  expect(code).toBe(3);
});

test('a large result fits a comment, says what it left out, and still shows what went unchecked', async () => {
  const pods = Array.from({ length: 400 }, (_, n) => [
    pod(undefined, { name: `web${n}`, namespace: `team${n}` }),
    namespace(`team${n}`, n % 2 ? { enforce: 'restricted' } : { warn: 'restricted' }),
  ]);
  const { stdout } = await markdown({ ...UNFETCHED, 'pods.yaml': toYaml(...pods.flat()) });
  expect(Buffer.byteLength(stdout)).toBeLessThan(65_536);
  const shown = rowsOf(stdout).filter(([workload]) => workload!.startsWith('Pod web'));
  const leftOut = Array.from(stdout.matchAll(/Left out to keep this short: (\d+) more rows/g), ([, n]) => Number(n));
  expect(shown.length + leftOut[0]! + leftOut[1]!).toBe(400);
  expect(stdout).toMatch(/### Not checked\n[^]*has not been fetched[^]*### Summary\n\n- Checked 400 workloads/);
});

test("users' text stays text", async () => {
  const words = [
    'a|b',
    'c\\|d\\',
    '`e`',
    '``',
    '<img src=x>',
    '</table>',
    '<!--',
    '[f](https://a.test)',
    '![g](h)',
    'https://b.test',
    'www.c.test',
    'me@d.test',
    '@team',
    '#12',
    'GH-12',
    ':smile:',
    '**i**',
    '_j_',
    '~~k~~',
    '$l$',
    '&amp;',
  ].join(' ');
  const name = `${words}\n# heading\n::error::x`;
  const file = process.platform === 'win32' ? '`[a](b)@c.yaml' : '`a|b<i>@c\n.yaml';
  const spec = { containers: [{ name, image: 'web:1', securityContext: { privileged: true } }] };
  const { stdout } = await markdown({ [file]: pod(spec, { name, namespace: name }) });

  const [head, row, ...others] = rowsOf(stdout);
  expect([row!.length, others]).toEqual([head!.length, []]);
  const oneLine = name.replaceAll('\n', ' ');
  expect(row!.slice(0, 2)).toEqual([`Pod ${oneLine}`, oneLine]);
  expect(row![3]).toContain(`${file.replace('\n', ' ')}:`);
  expect(row![3]).toContain(`Container "${oneLine}" is privileged`);

  const html = render(stdout);
  const own = 'h2 h3 table thead tbody tr th td code strong br sup ul li'.split(' ');
  expect(Array.from(html.matchAll(/<([^\s/>]+)/g), ([, tag]) => tag).filter((tag) => !own.includes(tag!))).toEqual([]);
  // GitHub finds mentions, references and emoji in any text that is not code.
  expect(withoutTags(html.replace(/<code>.*?<\/code>/g, ''))).not.toMatch(/[@#$]|GH-|:smile/);
});
