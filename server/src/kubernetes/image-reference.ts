/** An image reference, split into its parts. */
export interface ImageReference {
  /** Host and port. `docker.io` when the text names none. */
  readonly registry: string;
  /** The path as written. Kyverno matches this spelling, so `nginx` stays `nginx`. */
  readonly path: string;
  /** The path as the registry knows it: `library/nginx` on Docker Hub. */
  readonly repository: string;
  /** As written: absent when the text has none, although `latest` is then implied. */
  readonly tag?: string;
  readonly digest?: string;
}

const DOCKER_HUB = 'docker.io';
const HOST_LABEL = /^[a-z\d](?:[a-z\d-]*[a-z\d])?$/i;
const HOST_AND_PORT = /^(?:\[[\da-f:.]+\]|([^:]+))(?::\d{1,5})?$/i;
const PATH_SEGMENT = /^[a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^(?:sha256:[\da-f]{64}|sha384:[\da-f]{96}|sha512:[\da-f]{128})$/;
const MAX_NAME_LENGTH = 255;

/** Returns nothing for a text that a container runtime would refuse. */
export function parseImageReference(text: string): ImageReference | undefined {
  const [tagged = '', digest, ...surplus] = text.split('@');
  const colon = tagged.lastIndexOf(':');
  const hasTag = colon > tagged.lastIndexOf('/');
  const name = hasTag ? tagged.slice(0, colon) : tagged;
  const tag = hasTag ? tagged.slice(colon + 1) : undefined;
  if (surplus.length > 0 || name.length > MAX_NAME_LENGTH) return undefined;
  if ((tag !== undefined && !TAG.test(tag)) || (digest !== undefined && !isDigest(digest))) return undefined;

  const [first = '', ...rest] = name.split('/');
  const namesRegistry = rest.length > 0 && (/[.:A-Z]/.test(first) || first === 'localhost');
  const segments = namesRegistry ? rest : [first, ...rest];
  if ((namesRegistry && !isRegistry(first)) || !segments.every((segment) => PATH_SEGMENT.test(segment))) {
    return undefined;
  }

  const registry = namesRegistry ? first : DOCKER_HUB;
  const path = segments.join('/');
  const repository = isDockerHub(registry) && segments.length === 1 ? `library/${path}` : path;
  return { registry, path, repository, tag, digest };
}

export function isDigest(text: string): boolean {
  return DIGEST.test(text);
}

export function isDockerHub(registry: string): boolean {
  return [DOCKER_HUB, 'index.docker.io', 'registry-1.docker.io'].includes(registry.toLowerCase());
}

function isRegistry(text: string): boolean {
  const match = HOST_AND_PORT.exec(text);
  return match !== null && (match[1]?.split('.').every((label) => HOST_LABEL.test(label)) ?? true);
}

/** The image's name in full, without its tag and digest. */
export function repositoryOf({ registry, repository }: ImageReference): string {
  return `${registry}/${repository}`;
}
