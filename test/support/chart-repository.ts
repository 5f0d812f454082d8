// A chart repository on loopback, and a small chart to put in it.
import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { Header } from 'tar/header';
import { stringify } from 'yaml';
import { serve } from './registry/server';

const DEPLOYMENT = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels:
    version: {{ .Chart.Version | quote }}
spec:
  selector:
    matchLabels: { app: {{ .Release.Name }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name }} }
    spec:
      hostPID: {{ .Values.debug }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: web
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
`;

/** The files of a chart whose Deployment lacks the four restricted settings. */
export function webChart(version = '1.0.0', more: Record<string, string> = {}, name = 'web'): Record<string, string> {
  const values = {
    debug: false,
    image: { repository: 'web', tag: `v${version}` },
    podSecurityContext: {},
    securityContext: {},
  };
  return {
    'Chart.yaml': stringify({ apiVersion: 'v2', name, version }),
    'values.yaml': stringify(values),
    'templates/deployment.yaml': DEPLOYMENT,
    ...more,
  };
}

/** A `.tgz` with these entries, whatever their names. */
export function tarball(entries: Record<string, string>) {
  const blocks = Object.entries(entries).flatMap(([path, text]) => {
    const content = Buffer.from(text);
    const header = Buffer.alloc(512);
    new Header({ path, size: content.length, type: 'File', mode: 0o644, mtime: new Date(0) }).encode(header);
    return [header, content, Buffer.alloc(-content.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

export function pack(files: Record<string, string>) {
  return tarball(Object.fromEntries(Object.entries(files).map(([name, text]) => [`chart/${name}`, text])));
}

/** With `authorization`, it answers only requests that carry that header. */
export async function startChartRepository(charts: Record<string, string>[] = [], authorization?: string) {
  const files = new Map<string, Buffer | string>();
  const entries: Record<string, object[]> = {};
  const { host, requests, close } = await serve(({ url, headers }) => {
    const body = files.get(url.slice(1));
    if (authorization && headers.authorization !== authorization) return { status: 401 };
    return { status: body === undefined ? 404 : 200, body };
  });

  const publish = (chart: Record<string, string>, archive = pack(chart)) => {
    const [name, version] = ['name', 'version'].map(
      (key) => new RegExp(`^${key}: (.*)`, 'm').exec(chart['Chart.yaml']!)![1]!,
    );
    const file = `${name}-${version}.tgz`;
    (entries[name!] ??= []).push({
      name,
      version,
      urls: [file],
      digest: createHash('sha256').update(archive).digest('hex'),
    });
    files.set(file, archive).set('index.yaml', stringify({ apiVersion: 'v1', entries }));
  };
  for (const chart of charts) publish(chart);
  return { host, url: `http://${host}`, files, requests, publish, close };
}
