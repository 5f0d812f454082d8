// Which of a project's clusters a context of the kubeconfig leads to.
import type { ClusterNames } from '../../engine/report';
import type { Kubectl } from '../../project/cluster/kubectl';
import type { Project } from '../project';

/** What kind, k3d, EKS, GKE and kubeadm put before a cluster's name. A mere `non-prod` is not `prod`. */
const TOOL_PREFIX = /^(?:kind-|k3d-|arn:.*:cluster\/|gke_[^_]*_[^_]*_|[^@]*@)/;

/** The one cluster whose name or destination is that of the context, its cluster or its server. */
export function evidentCluster(
  { context, clusterName = context, server }: Pick<Kubectl, 'context' | 'clusterName' | 'server'>,
  names: ClusterNames,
  projects: readonly Pick<Project, 'clusters'>[],
): string | undefined {
  const own = [context, clusterName].flatMap((name) => [name, name.replace(TOOL_PREFIX, '')]);
  const spellings = new Set([...own, server.host, server.href.replace(/\/$/, '')]);
  const [only, another] = names.filter((name) => {
    const destinations = projects.flatMap(({ clusters }) => clusters.find(name)?.entry?.destinations ?? []);
    return name !== undefined && [name, ...destinations].some((one) => spellings.has(one.replace(/\/$/, '')));
  });
  return another === undefined ? only : undefined;
}
