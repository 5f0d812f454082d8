import type { Environment } from '../engine/environment';
import type { ClusterSnapshot } from './cluster/snapshot';
import type { Config } from './config/config';

/** What the command line or the editor says. */
export type Overrides = Pick<
  Environment,
  'flags' | 'setting' | 'clusterVersion' | 'defaultNamespace' | 'onlyNamespaces'
>;

/** What has been read from the project's files. */
export interface ProjectFacts extends Pick<Environment, 'namespaces' | 'grants' | 'policies'> {
  readonly cluster?: ClusterSnapshot;
}

let lastVersion = 0;

/** No two environments of a process have the same version. */
export function createEnvironment(
  { flags, setting, clusterVersion, defaultNamespace, onlyNamespaces }: Overrides,
  config: Config,
  { cluster, ...ofProject }: ProjectFacts,
): Environment {
  lastVersion++;
  return {
    version: lastVersion,
    flags,
    setting,
    clusterVersion: clusterVersion ?? config.cluster.version ?? cluster?.serverVersion,
    platform: config.cluster.platform ?? cluster?.platform,
    clusterNamespaces: cluster?.namespaces,
    defaultNamespace,
    onlyNamespaces,
    config: config.podSecurity,
    kinds: config.kinds,
    ...ofProject,
  };
}

export type FixOverrides = Pick<Environment, 'flags' | 'onlyNamespaces' | 'runAsUser'>;

/** The same with other overrides, for a fix that is to aim at something other than what is reported. */
export function overridden(environment: Environment, overrides: FixOverrides): Environment {
  lastVersion++;
  return { ...environment, ...overrides, flags: { ...environment.flags, ...overrides.flags }, version: lastVersion };
}
