// The resources with which a controller in the cluster is told to deploy something.
import type { Resource } from './resource';

const GROUPS: Readonly<Record<string, string>> = {
  Kustomization: 'kustomize.toolkit.fluxcd.io',
  HelmRelease: 'helm.toolkit.fluxcd.io',
  Application: 'argoproj.io',
  ApplicationSet: 'argoproj.io',
  ResourceSet: 'fluxcd.controlplane.io',
  HelmChart: 'helm.cattle.io',
};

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

/** Whether an Application with this server goes to the cluster that it is in. */
export function isOwnServer(server: string): boolean {
  return /^https:\/\/kubernetes\.default(?:\.svc(?:\.cluster\.local)?)?(?::443)?\/?$/.test(server);
}
