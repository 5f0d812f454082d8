// The `USER` of an image, on each platform that it is built for.
import * as v from 'valibot';
import { jsonCodec } from './cache';
import type { CachedRepository } from './cached-repository';
import { LookupError } from './errors';
import { parseJson } from './json';
import { MEGABYTE, type Descriptor } from './oci';

const MAX_CONFIG_BYTES = 4 * MEGABYTE;
const MAX_INDEX_DEPTH = 3;
const MAX_PLATFORMS = 32;
const Config = v.object({
  os: v.nullish(v.string(), 'linux'),
  config: v.nullish(v.object({ User: v.nullish(v.string(), '') }), {}),
});
const USER = jsonCodec(v.string());

/** What a Linux node of one architecture runs. */
export interface PlatformImage {
  /** As an index names it. Empty where there is no index. */
  readonly architecture: string;
  /** The `User` of its config. */
  readonly user: string;
  /** The lowest first. */
  readonly layers: readonly Descriptor[];
}

/** A `USER` as container runtimes split it. Only a number counts as a UID, and no user at all is root. */
export function splitUser(text: string): { readonly name: string; readonly uid?: number; readonly group?: string } {
  const [name = '', group] = text.split(':');
  return { name, group: group || undefined, uid: /^(?:[-+]?\d+)?$/.test(name) ? Number(name) : undefined };
}

/** Where platforms differ, the user that the kubelet likes least under `runAsNonRoot`: root, and then a name. */
export async function userOf(repository: CachedRepository, digest: string): Promise<string> {
  const users = (await platformsOf(repository, digest)).map(({ user }) => user);
  return users.find(isRoot) ?? users.find((user) => splitUser(user).uid === undefined) ?? users[0] ?? '';
}

/**
 * Never empty, and amd64 comes first. If that one runs as root, no other can make matters worse, so they are left out:
 * Docker Hub counts each as a pull.
 */
export async function platformsOf(repository: CachedRepository, digest: string): Promise<PlatformImage[]> {
  let opened = 0;
  const open = async (reference: string, architecture: string, depth: number): Promise<PlatformImage[]> => {
    if (depth > MAX_INDEX_DEPTH || ++opened > MAX_PLATFORMS)
      throw new LookupError('unsupported', `${repository.client.name}@${digest} lists too many images.`);
    const manifest = await repository.manifest(reference);
    if (!manifest) throw repository.client.notFound(reference);
    if (manifest.config)
      return [{ architecture, user: await configuredUser(repository, manifest.config), layers: manifest.layers }];

    const openChild = (child: Descriptor): Promise<PlatformImage[]> =>
      open(child.digest, child.platform?.architecture ?? architecture, depth + 1);
    const [first, ...others] = linuxImages(manifest.manifests ?? []);
    if (!first) throw notLinux(repository);
    const likeliest = await openChild(first);
    if (likeliest.some(({ user }) => isRoot(user))) return likeliest;
    return [...likeliest, ...(await Promise.all(others.map(openChild))).flat()];
  };
  return open(digest, '', 0);
}

function isRoot(user: string): boolean {
  const { name, uid } = splitUser(user);
  return uid === 0 || name === 'root';
}

/** An index also lists build attestations, under the platform `unknown/unknown` or under none. */
function linuxImages(children: readonly Descriptor[]): Descriptor[] {
  const isAmd64 = ({ platform }: Descriptor): number => Number(platform?.architecture === 'amd64');
  return children
    .filter(({ platform, artifactType, annotations }) =>
      platform ? platform.os === 'linux' : !artifactType && !annotations['vnd.docker.reference.type'],
    )
    .sort((one, other) => isAmd64(other) - isAmd64(one));
}

/** Only the user is kept, because the rest of a config may hold secrets in its environment. */
async function configuredUser(repository: CachedRepository, config: Descriptor): Promise<string> {
  const ask = async (): Promise<string> => {
    const image = parseJson(Config, await repository.client.blob(config, MAX_CONFIG_BYTES));
    if (!image || image.os === 'windows') throw notLinux(repository);
    return image.config.User;
  };
  return (await repository.answer({ key: `user ${config.digest}`, codec: USER, maxAgeMs: () => Infinity, ask })).value;
}

function notLinux({ client }: CachedRepository): LookupError {
  return new LookupError('unsupported', `${client.name} is not a Linux container image.`);
}
