import type { Violation } from '../../findings/finding';
import { OTHER_VOLUME_SOURCES, RESTRICTED_VOLUME_SOURCES } from '../../kubernetes/schema';
import type { Value } from '../../yaml/value';
import { decision, set, show } from '../proposals';
import type { Rule } from '../rule';

export const volumeTypes: Rule = {
  id: 'volume-types',
  group: 'Pod Security',
  risk: 'high',
  summary: 'Volumes must not reach the node or storage directly.',
  details: `Baseline refuses \`hostPath\`. Restricted allows only
${RESTRICTED_VOLUME_SOURCES.map((source) => `\`${source}\``).join(', ')}.`,
  fix: `Replaces the source with \`emptyDir\`, which keeps the mounts valid but starts empty and is lost with the pod.
To keep the data, put the same storage behind a PersistentVolume and claim it.`,
  bad: `volumes:
  - name: data
    hostPath: { path: /var/data }`,
  good: `volumes:
  - name: data
    persistentVolumeClaim: { claimName: data }`,
  checks: {
    hostPathVolumes: (pod) => pod.volumes.flatMap((volume) => check(volume, ['hostPath'])),
    restrictedVolumes: (pod) =>
      pod.volumes
        .filter((volume) => !RESTRICTED_VOLUME_SOURCES.some((source) => volume.get(source).isSet))
        .flatMap((volume) => check(volume, OTHER_VOLUME_SOURCES)),
  },
};

function check(volume: Value, refused: readonly string[]): Violation[] {
  const source = volume.keys.find((key) => refused.includes(key) && volume.get(key).isSet);
  if (source === undefined) return [];
  const field = volume.get(source);
  const name = volume.get('name').isSet ? `Volume ${show(volume.get('name'))}` : 'The volume';
  const title = `Replace ${source} with emptyDir (the pod loses the files in it)`;
  const fix = decision(title, { op: 'rename', path: field.path, to: 'emptyDir' }, set(field, {}));
  return [{ field, message: `${name} uses ${source}. Use a persistentVolumeClaim or an emptyDir`, proposals: [fix] }];
}
