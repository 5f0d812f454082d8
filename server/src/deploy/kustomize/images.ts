// The entries of `images:`.
import type { Change } from '../../yaml/edit';
import type { Span } from '../../yaml/span';
import { field } from './fields';
import type { ImageStep } from './model';

interface ImageParts {
  readonly name: string;
  readonly tag?: string;
  readonly digest?: string;
}

/** As Kustomize splits it, which takes placeholders that are no valid reference too. */
export function imageParts(image: string): ImageParts {
  const [, name = image, tag, digest] = /^([^@]*?)(?::([^:/@]*))?(?:@(.*))?$/.exec(image) ?? [];
  return { name, tag, digest };
}

function textOf({ entry }: ImageStep, name: string): string | undefined {
  return field(entry, name).scalar?.toString() || undefined;
}

export function selects(step: ImageStep, image: string): boolean {
  return textOf(step, 'name') === imageParts(image).name;
}

/** Whether this image could be the result of the entry. */
export function produces(step: ImageStep, image: string): boolean {
  const { name, tag, digest } = imageParts(image);
  const [newName, newTag, newDigest] = ['newName', 'newTag', 'digest'].map((key) => textOf(step, key));
  const changes = newName ?? newTag ?? newDigest ?? textOf(step, 'tagSuffix');
  // Kustomize takes a `newTag` with a digest in it too.
  const hasTag = newTag === undefined || newTag === tag || newTag === `${tag}@${digest}`;
  const agrees = (newName ?? textOf(step, 'name')) === name && hasTag && (newDigest ?? digest) === digest;
  return changes !== undefined && agrees;
}

export function spanOf({ entry }: ImageStep): Span {
  const named = ['newName', 'newTag', 'digest', 'name'].map((key) => field(entry, key));
  return (named.find((value) => value.isSet) ?? entry).focus;
}

/** A digest alone would drop the tag. A tag alone drops any digest, which is how an empty one is written. */
export function pinning({ entry }: ImageStep, image: string, digest: string): Change[] {
  const { tag } = imageParts(image);
  const newTag = field(entry, 'newTag');
  const newDigest = field(entry, 'digest');
  if (newTag.string?.includes('@')) return [{ op: 'set', path: newTag.path, value: `${tag}@${digest}` }];
  const keepTag: Change[] = tag && newTag.isUnset ? [{ op: 'set', path: newTag.path, value: tag }] : [];
  return digest === '' ? keepTag : [...keepTag, { op: 'set', path: newDigest.path, value: digest }];
}
