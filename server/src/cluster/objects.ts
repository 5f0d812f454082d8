// Gathers what a cluster's built-in plugins read: its LimitRanges, quotas, accounts and classes.
import type { Output } from '../deploy/target';
import { type ClusterObject, appliedTo, overSnapshot, toClusterObject } from '../kubernetes/cluster-objects';
import type { ClusterSnapshot } from '../project/cluster/snapshot';
import { weakMemo } from '../util/memo';
import { isInTestFolder } from './policies';

interface ObjectSources {
  readonly root: string;
  /** Those of the files that the cluster gets as they are written. */
  readonly written: readonly (readonly [file: string, objects: readonly ClusterObject[]])[];
  readonly outputs: readonly Output[];
  readonly snapshot?: ClusterSnapshot;
  /** For those that name none. */
  readonly defaultNamespace?: string;
}

export function gatherObjects({ root, written, outputs, snapshot, defaultNamespace }: ObjectSources): ClusterObject[] {
  const rendered = outputs.flatMap(({ target, objects }) =>
    objects?.length ? [[target.manifest, objects] as const] : [],
  );
  const own = [...rendered, ...written]
    .filter(([file]) => !isInTestFolder(root, file))
    .flatMap(([, objects]) => objects.map((object) => appliedTo(object, defaultNamespace)));
  return overSnapshot(own, snapshot ? objectsOf(snapshot) : []);
}

const objectsOf = weakMemo(({ resources, file }: ClusterSnapshot) =>
  resources.flatMap((resource) => toClusterObject(resource, resource.namespace, file) ?? []),
);
