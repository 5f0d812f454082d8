// Resources of Flux and Argo CD to test with, and a project to check them in.
import { parse } from 'yaml';
import { podmit } from './command';
import { folder, read } from './folder';
import { CONTAINER_SETTINGS, namespace, POD_SETTINGS } from './manifests';
import { runIn } from './render';

export const GIT = 'https://git.example.test/acme/platform.git';

/** Values that get the Deployment of `webChart` admitted. */
export const HARDENED = { podSecurityContext: POD_SETTINGS, securityContext: CONTAINER_SETTINGS };

export const NAMESPACES = {
  'namespaces/open.yaml': namespace('open', { enforce: 'privileged' }),
  'namespaces/shop.yaml': namespace('shop', { enforce: 'restricted' }),
};

export const object = (apiVersion: string, kind: string, name: string, rest: object, inNamespace = 'shop') => ({
  apiVersion,
  kind,
  metadata: { name, namespace: inNamespace },
  ...rest,
});

export const source = (kind: string, spec: object, name = 'src') =>
  object('source.toolkit.fluxcd.io/v1', kind, name, { spec });

export const fluxKustomization = (name: string, path: string, spec: object = {}) =>
  object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {
    spec: { path, sourceRef: { kind: 'GitRepository', name: 'flux-system' }, ...spec },
  });

export const chartOf = (version: string, more: object = {}) => ({
  chart: { spec: { chart: 'web', version, sourceRef: { kind: 'HelmRepository', name: 'src' }, ...more } },
});

export const helmRelease = (spec: object = {}, name = 'web') =>
  object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', name, { spec: { ...chartOf('1.0.0'), ...spec } });

export const application = (spec: object, to = 'shop', name = 'web') =>
  object('argoproj.io/v1alpha1', 'Application', name, { spec: { destination: { namespace: to }, ...spec } }, 'argocd');

/** Files below a folder, from a chart's own. */
export const within = (name: string, files: Record<string, unknown>) =>
  Object.fromEntries(Object.entries(files).map(([file, content]) => [`${name}/${file}`, content]));

/** A project with the namespaces `open` and `shop`, and a cache of its own. */
export function gitopsProject(files: Record<string, unknown>, more: Record<string, string> = {}) {
  const cwd = folder({ ...NAMESPACES, ...files });
  const env = { PODMIT_CACHE_DIR: folder(), ...more };
  const run = async (...args: string[]) => {
    const result = await runIn(cwd, args, env);
    const verdicts = result.workloads.map(
      (one) => `${one.namespace}/${one.name} ${one.checks.length > 0 ? 'refused' : 'admitted'}`,
    );
    return { ...result, verdicts: verdicts.sort(), lines: Object.keys(result.places) };
  };
  return {
    cwd,
    env,
    run,
    check: (...paths: string[]) => run('check', '--fetch', ...paths),
    fix: (...paths: string[]) => run('fix', '--fetch', ...paths),
    text: (...args: string[]) => podmit(args, { cwd, env }),
    data: (file: string) => parse(read(cwd, file)),
  };
}
