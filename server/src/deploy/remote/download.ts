// Downloads charts and files into the cache, through the same guarded HTTP as images.
import { regExpTest } from '../../expressions/regexp';
import { parseImageReference } from '../../kubernetes/image-reference';
import { isUnknown, orUnknown } from '../../kubernetes/tristate';
import { describeError } from '../../project/files/text';
import type { RepositoryClient } from '../../registry/client';
import { LookupError } from '../../registry/errors';
import { Lookup } from '../../registry/lookup';
import { parseUrl, type Request } from '../../registry/network';
import { hasDigest, MEGABYTE } from '../../registry/oci';
import { createRegistries, type Registries, type RegistryOptions } from '../../registry/registries';
import { getOrCompute } from '../../util/collections';
import { weakMemo } from '../../util/memo';
import { unpackChart } from '../helm/archive';
import { bestVersion } from '../helm/versions';
import { helmRegistryLogins, helmRepositories, type HelmRepository } from './helm-settings';
import { isFixed, maskFor, type Remote, type RemoteChart, type RemoteFile, remoteKey } from './remote';
import { readIndex } from './repository-index';
import type { RemoteStore } from './store';

const TIMEOUT_MS = 120_000;
const MAX_INDEX_BYTES = 100 * MEGABYTE;
const MAX_ARCHIVE_BYTES = 20 * MEGABYTE;
const MAX_FILE_BYTES = 50 * MEGABYTE;
const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];

/** The message is one or two sentences that say why, and what to do. */
class DownloadError extends Error {}

/** The charts of one repository share its download, and so what is read from that. */
const indexIn = weakMemo((content: Uint8Array) => readIndex(new TextDecoder().decode(content)));

/** One serves one round of fetching, in which no address is asked for twice. */
export class Downloader {
  private readonly registries: Registries;
  private readonly repositories: readonly HelmRepository[];
  private readonly downloads = new Map<string, Promise<Uint8Array>>();

  constructor(
    private readonly store: RemoteStore,
    options: RegistryOptions = {},
    private readonly signal?: AbortSignal,
  ) {
    const { env = process.env } = options;
    this.registries = createRegistries({ ...options, loginFiles: [helmRegistryLogins(env)] });
    this.repositories = helmRepositories(env);
  }

  /** Resolves to why it failed, if it did. The store remembers that too. Rejects only if it is cancelled. */
  async fetch(remote: Remote): Promise<string | undefined> {
    const { store } = this;
    try {
      if (!isFixed(remote) || !(await store.has(remote))) await this.download(remote);
      store.failures.delete(remoteKey(remote));
      return undefined;
    } catch (error) {
      this.signal?.throwIfAborted();
      if (!(error instanceof DownloadError || error instanceof LookupError)) throw error;
      store.failures.set(remoteKey(remote), error.message);
      return maskFor(remote, error.message);
    }
  }

  private async download(remote: Remote): Promise<void> {
    const lookup = new Lookup({ network: 'always', timeoutMs: TIMEOUT_MS, signal: this.signal }, Date.now);
    const content = remote.type === 'file' ? await this.file(remote, lookup) : await this.chart(remote, lookup);
    if (!(await this.store.save(remote, content))) {
      throw new DownloadError('The cache cannot be written. Set PODMIT_CACHE_DIR to a folder that can.');
    }
  }

  private async file({ url }: RemoteFile, lookup: Lookup): Promise<Uint8Array> {
    const content = await this.get({ url: addressOf(url), maxBytes: MAX_FILE_BYTES }, lookup);
    if (/^\s*<(?:!doctype|html)/i.test(Buffer.from(content.subarray(0, 200)).toString())) {
      throw new DownloadError('It is a web page. Name a file, or copy a git repository in with "kustomize localize".');
    }
    return content;
  }

  private async chart(chart: RemoteChart, lookup: Lookup): Promise<Uint8Array> {
    const alias = /^(?:@|alias:)(.*)/.exec(chart.repository)?.[1];
    const address = chart.repository.replace(/\/+$/, '');
    const known = this.repositories.find(({ name, url }) => (alias === undefined ? url === address : name === alias));
    if (alias !== undefined && !known)
      throw new DownloadError(`Helm knows no repository ${alias}. Run "helm repo add".`);
    const archive = address.startsWith('oci://')
      ? await this.fromRegistry(chart, address, lookup)
      : await this.fromRepository(chart, known ?? { name: '', url: address, passesLogin: false }, lookup);
    try {
      unpackChart(archive);
    } catch (error) {
      throw new DownloadError(`What was sent is no usable chart: ${describeError(error)}.`);
    }
    return archive;
  }

  private async fromRepository(chart: RemoteChart, repository: HelmRepository, lookup: Lookup): Promise<Uint8Array> {
    const { authorization, passesLogin } = repository;
    const indexUrl = addressOf(`${repository.url}/index.yaml`);
    const index = await this.get({ url: indexUrl, maxBytes: MAX_INDEX_BYTES, authorization }, lookup);
    const entries = indexIn(index)(chart.name);
    if (!entries)
      throw new DownloadError(`${indexUrl.href} is not the index of a chart repository. Check the address.`);
    const version = bestVersion(
      entries.map((entry) => entry.version),
      chart.version,
    );
    const entry = entries.find((one) => one.version === version);
    if (!entry?.url) throw noSuchVersion(chart, indexUrl.host, entries.length);

    const { digest } = entry;
    const cached = digest && (await this.store.content(digest));
    if (cached) return cached;
    if (entry.url.startsWith('oci://')) {
      const [, above = '', name = '', tag = entry.version] = /^(.*)\/([^/:]+)(?::([^/]+))?$/.exec(entry.url) ?? [];
      return this.fromRegistry({ ...chart, name, version: tag, isTag: true }, above, lookup);
    }
    const url = parseUrl(entry.url, indexUrl);
    const login = passesLogin || url.origin === indexUrl.origin ? authorization : undefined;
    const archive = await this.get(
      { url, referrer: indexUrl, maxBytes: MAX_ARCHIVE_BYTES, authorization: login },
      lookup,
    );
    if (digest && !hasDigest(archive, digest)) {
      throw new DownloadError(
        `The archive from ${url.host} does not have the digest that the index lists. Tell the repository's owner.`,
      );
    }
    return archive;
  }

  private async fromRegistry(chart: RemoteChart, address: string, lookup: Lookup): Promise<Uint8Array> {
    const reference = parseImageReference(`${address.slice('oci://'.length)}/${chart.name}`);
    if (!reference) throw new DownloadError('Its address is not that of an OCI repository. Correct it.');
    const { client } = this.registries.open(reference, lookup);
    const tag = await tagOf(chart, client);
    const manifest = /^\w[\w.:-]*$/.test(tag) ? await client.manifest(tag) : undefined;
    if (!manifest) throw noSuchVersion(chart, reference.registry);
    const layer = manifest.layers.find(({ mediaType }) => CHART_LAYERS.includes(mediaType));
    if (!layer) throw new DownloadError(`${client.name}:${tag} is not a Helm chart. Check the address.`);
    if (layer.size > MAX_ARCHIVE_BYTES) throw tooLarge(MAX_ARCHIVE_BYTES);
    const download = async (): Promise<Uint8Array> =>
      (await this.store.content(layer.digest)) ?? client.blob(layer, MAX_ARCHIVE_BYTES);
    return getOrCompute(this.downloads, layer.digest, download);
  }

  private get(request: Request, lookup: Lookup): Promise<Uint8Array> {
    const { network } = this.registries;
    const { url, maxBytes } = request;
    return getOrCompute(this.downloads, url.href, async () => {
      const response = await network.send(request, lookup);
      const { status } = response;
      if (status === 401 || status === 403) {
        throw new DownloadError(
          `${url.host} denied access (HTTP ${status}). For a chart, give "helm repo add" your login.`,
        );
      }
      if (status === 404) throw new DownloadError(`${url.href} does not exist. Check the address.`);
      if (status !== 200) throw network.giveUp(response, lookup);
      if (response.truncated) throw tooLarge(maxBytes);
      return response.body;
    });
  }
}

/** A tag cannot have the `+` of a version, so Helm writes `_`. */
async function tagOf(chart: RemoteChart, client: RepositoryClient): Promise<string> {
  if (chart.isTag || isFixed(chart)) return chart.version.replace('+', '_');
  const tags = (await client.tags()).filter(tagFilterOf(chart));
  const version = bestVersion(
    tags.map((tag) => tag.replace('_', '+')),
    chart.version,
  );
  if (version === undefined) throw noSuchVersion(chart, client.repository.registry, tags.length);
  return version.replace('+', '_');
}

function tagFilterOf({ tagFilter = '' }: RemoteChart): (tag: string) => boolean {
  const test = orUnknown(() => regExpTest(tagFilter));
  if (isUnknown(test)) throw new DownloadError(`${test.why}. Correct the semverFilter.`);
  return test;
}

function addressOf(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new DownloadError('Its address is neither HTTPS nor OCI.');
  return parseUrl(text, new URL(text));
}

function noSuchVersion({ name, version }: RemoteChart, host: string, versions = 1): DownloadError {
  const lacking = versions > 0 ? `version of ${name} that matches ${version || '*'}` : `chart ${name}`;
  return new DownloadError(`${host} has no ${lacking}. Check the name and the version.`);
}

function tooLarge(maxBytes: number): DownloadError {
  return new DownloadError(`It is larger than the limit of ${maxBytes / MEGABYTE} MB.`);
}
