import type { Environment } from '../engine/environment';
import type { PolicySet } from '../policy';
import type { Config } from './config/config';
import type { ProjectContents } from './project-index';

/** What the command line or the editor says. */
export type Overrides = Pick<Environment, 'flags' | 'setting' | 'clusterVersion' | 'defaultNamespace' | 'runAsUser'>;

let lastVersion = 0;

/** No two environments of a process have the same version. */
export function createEnvironment(
  { flags, setting, clusterVersion, defaultNamespace, runAsUser }: Overrides,
  { podSecurity, cluster, kinds }: Config,
  namespaces: ProjectContents['namespaces'],
  policies: PolicySet | undefined,
): Environment {
  lastVersion++;
  return {
    version: lastVersion,
    flags,
    setting,
    clusterVersion: clusterVersion ?? cluster.version,
    defaultNamespace,
    runAsUser,
    config: podSecurity,
    kinds,
    namespaces,
    policies,
  };
}
