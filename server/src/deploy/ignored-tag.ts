// Many charts write a digest in place of the tag. The values still have that tag, and changing it then does nothing.
import path from 'node:path';
import type { ImageReport } from '../engine/report';
import { parseImageReference } from '../kubernetes/image-reference';
import type { ImageUse } from '../kubernetes/image-use';
import { valueAt } from '../yaml/paths';
import type { Value } from '../yaml/value';
import type { Occurrence } from './file-view';

export function hasOnlyDigest({ reference }: ImageUse): boolean {
  return reference?.digest !== undefined && reference.tag === undefined;
}

/** The `tag` beside the value for the digest, or one that overrides it. A tag in a weaker file says nothing of that digest. */
export function ignoredTag({ rendering, item }: Occurrence<ImageReport>): string | undefined {
  const { sources, target } = rendering;
  const place = rendering.images.find((image) => image.item === item);
  if (!place || !target.via || !hasOnlyDigest(item.use)) return undefined;
  const document = sources.documents(place.file).find(({ end }) => place.span.start < end);
  const own = document && valueAt(document.root, place.span).parent;
  if (!own) return undefined;

  const files = [...target.via.valuesFiles.toReversed(), path.join(target.via.folder, 'values.yaml')];
  const maps = files.includes(place.file) ? files.map((file) => sources.document(file).root.get(...own.path)) : [own];
  const hasDigest = (map: Value): boolean =>
    ['digest', 'sha'].some((key) => map.get(key).string && item.use.text.endsWith(map.get(key).string ?? ''));
  const tags = maps.slice(0, maps.findIndex(hasDigest) + 1).map((map) => map.get('tag'));
  const tag = tags.find(({ kind }) => kind !== 'absent')?.scalar ?? '';
  return parseImageReference(`image:${tag}`)?.tag;
}
