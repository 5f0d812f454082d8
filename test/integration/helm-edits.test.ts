import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { folder, read, toYaml, writeFiles } from '../support/folder';
import { indent, pod, POD_SETTINGS, restrictedSpec } from '../support/manifests';
import { signedImage } from '../support/registry/inspect';
import { trusting } from '../support/registry/project';
import { contentsOf, editorOn, runIn } from '../support/render';
import { adding, shop, TEMPLATE, VALUES } from '../support/render-chart';

describe('podmit fix', () => {
  const withPodSettings = (lines: string) => TEMPLATE.replace(/ {2}securityContext:\n.*\n/, lines);

  test('turns on a setting that the chart keeps behind a switch', async () => {
    const template = withPodSettings(
      '  securityContext:\n    runAsNonRoot: true\n    {{- if .Values.seccomp }}\n    seccompProfile:\n      type: RuntimeDefault\n    {{- end }}\n',
    );
    const cwd = folder(shop({ seccomp: false }, template));
    expect((await runIn(cwd)).places).toEqual({ 'shop/values.yaml: seccomp: false': ['seccomp-profile'] });
    expect((await runIn(cwd, ['fix'])).code).toBe(0);
    expect(contentsOf(cwd)).toEqual(contentsOf(folder(shop({ seccomp: true }, template))));
  });

  test.each([
    [
      'a whole security context is switched off, with a UID in it',
      { podSecurityContext: { enabled: false, runAsUser: 1001, ...POD_SETTINGS } },
      withPodSettings(
        '  {{- if .Values.podSecurityContext.enabled }}\n  securityContext: {{- omit .Values.podSecurityContext "enabled" | toYaml | nindent 4 }}\n  {{- end }}\n',
      ),
    ],
    [
      "filling the values would cost the template's own defaults",
      { podSecurityContext: {} },
      withPodSettings('  securityContext: {{ .Values.podSecurityContext | default (dict "runAsUser" 7) | toJson }}\n'),
    ],
    [
      'the template drops what the values say',
      { podSecurityContext: {} },
      withPodSettings('  securityContext: {{ omit .Values.podSecurityContext "seccompProfile" | toJson }}\n'),
    ],
    ['the pod asks for the host', { hostNetwork: true, securityContext: {} }, TEMPLATE],
  ])('changes nothing where %s', async (_, values, template) => {
    const cwd = folder(shop(values, template));
    const before = contentsOf(cwd);
    expect((await runIn(cwd, ['fix'])).code).toBe(1);
    expect(contentsOf(cwd)).toEqual(before);
  });

  test('writes beside a setting that the template fills in', async () => {
    const cwd = folder(shop({ uid: 7 }, withPodSettings('  securityContext:\n    runAsUser: {{ .Values.uid }}\n')));
    expect((await runIn(cwd, ['fix'])).code).toBe(0);
    expect(read(cwd, 'shop/templates/pod.yaml')).toBe(
      withPodSettings(`  securityContext:\n${indent(toYaml(POD_SETTINGS), 4)}    runAsUser: {{ .Values.uid }}\n`),
    );
  });

  test('adds a key to the values that the template reads and they lack', async () => {
    const cwd = folder(shop({ securityContext: undefined }));
    expect((await runIn(cwd, ['fix'])).code).toBe(0);
    expect(contentsOf(cwd)).toEqual(contentsOf(folder(shop())));
  });

  test('edits a template that reads no values for it, in its own line endings', async () => {
    const template = toYaml(pod(undefined, { name: 'NAME' }))
      .replace('NAME', '{{ .Release.Name }}')
      .replaceAll('\n', '\r\n');
    const cwd = folder(shop({}, template));
    expect((await runIn(cwd, ['fix'])).code).toBe(0);
    expect(read(cwd, 'shop/templates/pod.yaml')).toContain('name: {{ .Release.Name }}\r\n');
    expect(read(cwd, 'shop/templates/pod.yaml')).not.toMatch(/[^\r]\n/);
  });
});

describe('in an editor', () => {
  const [values, template] = ['shop/values.yaml', 'shop/templates/pod.yaml'];

  test('the first action makes the workload restricted, in the buffer alone', async () => {
    const cwd = folder(shop({ podSecurityContext: {}, securityContext: {} }));
    const [editor, before] = [editorOn(cwd), contentsOf(cwd)];
    await editor.render(values);
    const actions = (await editor.menu(values)).fixes;
    expect(actions).toMatchObject([
      { title: expect.stringMatching(/^Make release-\w+ restricted/), preferred: true },
      { title: expect.stringContaining('runAsNonRoot'), preferred: false },
    ]);
    editor.apply(actions[0]!);
    await editor.render(values);
    expect([...(await editor.findings(values)), ...(await editor.findings(template))]).toEqual([]);
    expect(contentsOf(cwd)).toEqual(before);
  });

  test.each([
    ['a switch', values, shop({ hostNetwork: true })],
    ['a value that fills in a line', values, shop({ debug: { processes: true } })],
    ['a literal line', template, shop({}, adding('  hostIPC: true'))],
  ])('the lightbulb takes back %s', async (_, file, files) => {
    const editor = editorOn(folder(files));
    await editor.render(file);
    const [action] = (await editor.menu(file)).fixes;
    editor.apply(action!);
    expect([editor.text(values), editor.text(template)]).toEqual([toYaml(VALUES), TEMPLATE]);
  });

  test('a template that is added shows in the next rendering', async () => {
    const cwd = folder(shop());
    const [editor, added] = [editorOn(cwd), 'shop/templates/agent.yaml'];
    await editor.render(values);
    writeFiles(cwd, { [added]: pod(restrictedSpec({ settings: { capabilities: undefined } })) });
    editor.workspace.changedOnDisk(path.join(cwd, added));
    await editor.render(added);
    expect(await editor.underlined(added)).toEqual(['capabilities: securityContext']);
    fs.rmSync(path.join(cwd, added));
    editor.workspace.changedOnDisk(path.join(cwd, added));
    await editor.render(values);
    expect(editor.workspace.relatedTo([path.join(cwd, values)])).not.toContain(path.join(cwd, added));
  });
});

test.each([
  ['its tag', {}, TEMPLATE],
  [
    'the digest that the template reads',
    { digest: '' },
    TEMPLATE.replace('.tag }}', '$&{{ with .Values.image.digest }}@{{ . }}{{ end }}'),
  ],
])('verifies an image on the line that names it, and pins it in %s', async (_, more, template) => {
  const { image, key, registry } = await signedImage();
  const repository = `${registry.host}/shop/web`;
  const values = { image: { repository, tag: 'v1', ...more }, podSecurityContext: { ...POD_SETTINGS, runAsUser: 7 } };
  const cwd = folder({ ...trusting(key), ...shop(values, template) });
  const run = await runIn(cwd, ['verify']);
  expect(run.images).toMatchObject([{ image: image.reference, status: 'verified', via: ['shop'] }]);
  expect(run.placeOf(run.images[0]!)).toBe(`shop/values.yaml: repository: ${repository}`);
  await runIn(cwd, ['verify', '--pin']);
  expect((await runIn(cwd, ['verify'])).images).toMatchObject([{ image: image.pinned, status: 'verified' }]);
  expect(read(cwd, 'shop/templates/pod.yaml')).toBe(template);
});
