// Volumes, and the mounts that refer to them.
import { distance } from 'fastest-levenshtein';
import { VOLUME_SOURCES } from '../../kubernetes/schema';
import { repeated } from '../../util/collections';
import type { Value } from '../../yaml/value';
import { decision, set, show } from '../proposals';
import { type Fault, mapsAmong, namesIn, removal, repeatedNames, type SentObject, textOf } from './check';

export function volumeNames({ pod }: SentObject): Fault[] {
  return repeatedNames(pod.volumes).map((field) => ({
    field,
    message: `Two volumes are named ${show(field)}. Rename or remove one`,
    phrase: 'Duplicate value',
  }));
}

export function volumeSources({ pod }: SentObject): Fault[] {
  return pod.volumes.flatMap((volume) => {
    const [first, field] = mapsAmong(volume, VOLUME_SOURCES);
    if (!first || !field) return [];
    const message = `A volume cannot be both ${first.step} and ${field.step}. Remove one`;
    const phrase = 'may not specify more than 1 volume type';
    return { field, against: first, message, phrase, proposal: removal(field) };
  });
}

/** A StatefulSet gives its pods a volume for each of its claim templates. */
export function mountedVolumes({ object, kind, pod }: SentObject): Fault[] {
  const lacks = pod.spec.get('volumes');
  const own = namesIn(lacks);
  const claimed = kind === 'StatefulSet' ? namesIn(object.get('spec', 'volumeClaimTemplates'), 'metadata') : [];
  if (!own || !claimed) return [];
  const names = new Set([...own, ...claimed]);
  return pod.containers
    .flatMap(({ value }) => [...value.get('volumeMounts').items, ...value.get('volumeDevices').items])
    .flatMap((mount) => {
      const field = mount.get('name');
      const name = textOf(field);
      if (!name || names.has(name)) return [];
      const meant = nearlyNamed(name, [...names]);
      const where = kind === 'StatefulSet' ? 'volumes or volumeClaimTemplates' : 'volumes';
      const cure = meant ? `Change it to "${meant}"` : `Add it to ${where}, or remove the mount`;
      const proposal = meant ? decision(`Change it to ${meant}`, set(field, meant)) : undefined;
      return { field, lacks, message: `No volume is named ${show(field)}. ${cure}`, phrase: 'Not found', proposal };
    });
}

/** The one name that is a slip away. `data-1` is no slip for `data-2`. */
function nearlyNamed(name: string, names: readonly string[]): string | undefined {
  const slack = name.length >= 6 ? 2 : name.length >= 4 ? 1 : 0;
  const withoutDigits = (text: string): string => text.replace(/\d/g, '');
  const near = names.filter(
    (other) => distance(name.toLowerCase(), other) <= slack && withoutDigits(name) !== withoutDigits(other),
  );
  return near.length === 1 ? near[0] : undefined;
}

export function mountPaths({ pod }: SentObject): Fault[] {
  return pod.containers.flatMap(({ value, label }) => {
    const mounts = value.get('volumeMounts').items;
    const paths = mounts.map((mount) => mount.get('mountPath'));
    const twice = repeated(paths, textOf).map((field) => ({
      field,
      message: `${label} has two mounts at ${show(field)}. Move or remove one`,
      phrase: 'must be unique',
    }));
    return [...twice, ...mounts.flatMap(subPathOf)];
  });
}

function subPathOf(mount: Value): Fault[] {
  const [plain, expanded] = [mount.get('subPath'), mount.get('subPathExpr')];
  if (textOf(plain) && textOf(expanded)) {
    const message = 'A mount cannot have both subPath and subPathExpr. Remove one';
    return [{ field: expanded, against: plain, message, phrase: 'subPathExpr and subPath are mutually exclusive' }];
  }
  return [plain, expanded].flatMap((field): Fault | [] => {
    const path = textOf(field) ?? '';
    const message = `${field.step} must lead from the volume's root to a place inside it`;
    if (path.split('/').includes('..')) return { field, message, phrase: "must not contain '..'" };
    if (!path.startsWith('/')) return [];
    const relative = path.replace(/^\/+/, '');
    const proposal = relative ? decision('Remove the leading slash', set(field, relative)) : removal(field);
    return { field, message: `${message}. Remove the leading slash`, phrase: 'must be a relative path', proposal };
  });
}
