import * as v from 'valibot';
import type { RepositoryClient } from './client';
import { LookupError } from './errors';
import { parseJson } from './json';
import { MEGABYTE, type Descriptor } from './oci';

const MAX_CONFIG_BYTES = 4 * MEGABYTE;
const MAX_INDEX_DEPTH = 3;
const Config = v.object({ config: v.nullish(v.object({ User: v.nullish(v.string(), '') }), {}) });

/** The `User` of an image's config. For an index, that of the platform on which it most likely runs. */
export async function fetchUser(client: RepositoryClient, digest: string, depth = 0): Promise<string> {
  const manifest = await client.manifest(digest);
  if (!manifest) throw client.notFound(digest);
  const child = likeliest(manifest.manifests ?? []);
  if (child && depth < MAX_INDEX_DEPTH) return fetchUser(client, child.digest, depth + 1);

  const image = manifest.config && parseJson(Config, await client.blob(manifest.config, MAX_CONFIG_BYTES));
  if (!image) throw new LookupError('unsupported', `${client.name}@${digest} is not a Linux container image.`);
  return image.config.User;
}

/** An index also lists build attestations, under the platform `unknown/unknown`. */
function likeliest(children: readonly Descriptor[]): Descriptor | undefined {
  const linux = children.filter(({ platform }) => !platform || platform.os === 'linux');
  return linux.find(({ platform }) => platform?.architecture === 'amd64') ?? linux[0];
}
