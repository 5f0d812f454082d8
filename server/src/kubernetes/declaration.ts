// The resources with which a controller in the cluster is told to deploy something.
import type { Value } from '../yaml/value';
import type { Resource } from './resource';

const GROUPS: Readonly<Record<string, string>> = {
  Kustomization: 'kustomize.toolkit.fluxcd.io',
  HelmRelease: 'helm.toolkit.fluxcd.io',
  Application: 'argoproj.io',
  ApplicationSet: 'argoproj.io',
  ResourceSet: 'fluxcd.controlplane.io',
  FluxInstance: 'fluxcd.controlplane.io',
  HelmChart: 'helm.cattle.io',
  // Podmit makes these up for the entries of a helmfile or a Skaffold config.
  HelmfileRelease: 'listed.podmit.invalid',
  SkaffoldRelease: 'listed.podmit.invalid',
  SkaffoldPath: 'listed.podmit.invalid',
};

const FLUX_VERSION = /(?:toolkit\.fluxcd\.io|fluxcd\.controlplane\.io)\/v\d/;

export const DECLARING_KINDS = Object.keys(GROUPS);

export function isDeclaringKind(kind: string): boolean {
  return Object.hasOwn(GROUPS, kind);
}

/** Other projects have kinds of the same names. */
export function isDeclaration({ group, kind }: Resource): boolean {
  return isDeclaringKind(kind) && GROUPS[kind] === group;
}

/** False only for a text that certainly has none. */
export function mayDeclare(text: string): boolean {
  return Object.entries(GROUPS).some(([kind, group]) => text.includes(`${group}/v`) && text.includes(kind));
}

export function mentionsFlux(text: string): boolean {
  return FLUX_VERSION.test(text);
}

/**
 * The `spec` of a FluxInstance that syncs something. A release of Flux Operator's chart has the same under `instance` in its
 * values, and is read without the chart unless more than those values goes into it.
 */
export function instanceIn({ kind, value }: Resource): Value | undefined {
  const spec = value.get('spec');
  if (kind === 'FluxInstance') return spec.get('sync').isSet ? spec : undefined;
  const instance = spec.get('values', 'instance');
  const syncs = ['url', 'path'].every((key) => instance.get('sync', key).isSet);
  const hasMore = ['valuesFrom', 'postRenderers'].some((key) => spec.get(key).items.length > 0);
  const names = [spec.get('chart', 'spec', 'chart'), spec.get('chartRef', 'name'), value.get('metadata', 'name')];
  const isOfFlux = names.some(({ string }) => string?.includes('flux'));
  return kind === 'HelmRelease' && syncs && isOfFlux && !hasMore ? instance : undefined;
}

/** Whether an Application with this server goes to the cluster that it is in. */
export function isOwnServer(server: string): boolean {
  return /^https:\/\/kubernetes\.default(?:\.svc(?:\.cluster\.local)?)?(?::443)?\/?$/.test(server);
}
