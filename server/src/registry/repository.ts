import { isDockerHub, type ImageReference } from '../kubernetes/image-reference';
import { LookupError } from './errors';

export type Repository = Pick<ImageReference, 'registry' | 'repository'>;

/** One spelling for each registry. */
export function registryName(registry: string): string {
  return isDockerHub(registry) ? 'docker.io' : registry.toLowerCase();
}

export function nameOf({ registry, repository }: Repository): string {
  return `${registryName(registry)}/${repository}`;
}

/** The address of `path`, which is relative to the repository's part of the API unless it starts with `/`. */
export function urlOf({ registry, repository }: Repository, path: string): URL {
  const origin = `https://${isDockerHub(registry) ? 'registry-1.docker.io' : registry}`;
  if (!URL.canParse(origin)) throw new LookupError('unreachable', `${registry} is not a valid address. Correct it.`);
  return new URL(origin + (path.startsWith('/') ? path : `/v2/${repository}/${path}`));
}
