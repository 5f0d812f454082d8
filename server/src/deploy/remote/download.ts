// Downloads charts, files and repositories into the cache, through the same guards as images.
import { regExpTest } from '../../expressions/regexp';
import { isDigest, parseImageReference } from '../../kubernetes/image-reference';
import { isUnknown, orUnknown } from '../../kubernetes/tristate';
import type { TreeContents } from '../../project/files/commit';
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
import { unpack } from './archive';
import { GitFetcher } from './git';
import { helmRegistryLogins, helmRepositories, type HelmRepository } from './helm-settings';
import {
  FetchError,
  isFixed,
  maskFor,
  type Remote,
  type RemoteChart,
  type RemoteFile,
  remoteKey,
  tooLarge,
} from './remote';
import { isCommit, type RemoteRepository } from './repository';
import { readIndex } from './repository-index';
import type { RemoteStore } from './store';
import { MAX_TREE_BYTES } from './tree-store';

const TIMEOUT_MS = 120_000;
const MAX_INDEX_BYTES = 100 * MEGABYTE;
const MAX_ARCHIVE_BYTES = 20 * MEGABYTE;
const MAX_FILE_BYTES = 50 * MEGABYTE;
const TAG = /^\w[\w.:-]*$/;
const PROVENANCE_LAYER = 'application/vnd.cncf.helm.chart.provenance.v1.prov';
const CHART_LAYERS = ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', 'application/tar+gzip'];

/** The charts of one repository share its download, and so what is read from that. */
const indexIn = weakMemo((content: Uint8Array) => readIndex(new TextDecoder().decode(content)));

/** One serves one round of fetching, in which no address is asked for twice. */
export class Downloader {
  private readonly registries: Registries;
  private readonly repositories: readonly HelmRepository[];
  private readonly git: GitFetcher;
  /** The digest of each tree, by its commit or its layer. */
  private readonly trees = new Map<string, Promise<string>>();
  private readonly downloads = new Map<string, Promise<Uint8Array>>();

  constructor(
    private readonly store: RemoteStore,
    options: RegistryOptions = {},
    private readonly signal?: AbortSignal,
  ) {
    const { env = process.env } = options;
    this.registries = createRegistries({ ...options, loginFiles: [helmRegistryLogins(env)] });
    this.repositories = helmRepositories(env);
    this.git = new GitFetcher({ guard: this.registries.guard, lookup: () => this.lookup(), signal });
  }

  /** Resolves to why it failed, if it did. The store remembers that too. Rejects only if it is cancelled. */
  async fetch(remote: Remote): Promise<string | undefined> {
    const { store } = this;
    try {
      if (remote.type === 'chart' || remote.type === 'file') await this.download(remote);
      else await this.downloadTree(remote);
      store.failures.delete(remoteKey(remote));
      return undefined;
    } catch (error) {
      this.signal?.throwIfAborted();
      if (!(error instanceof FetchError || error instanceof LookupError)) throw error;
      store.failures.set(remoteKey(remote), error.message);
      return maskFor(remote, error.message);
    }
  }

  private lookup(): Lookup {
    return new Lookup({ network: 'always', timeoutMs: TIMEOUT_MS, signal: this.signal }, Date.now);
  }

  private async download(remote: RemoteChart | RemoteFile): Promise<void> {
    if (isFixed(remote) && (await this.store.has(remote))) return;
    const lookup = this.lookup();
    const content = remote.type === 'file' ? await this.file(remote, lookup) : await this.chart(remote, lookup);
    if (!(await this.store.save(remote, content))) throw unwritable();
  }

  private async downloadTree(repository: RemoteRepository): Promise<void> {
    const { trees } = this.store;
    if (isFixed(repository) && trees.find(repository) !== undefined) return;
    const digest = repository.type === 'git' ? await this.fromGit(repository) : await this.fromArtifact(repository);
    if (!(await trees.point(repository, digest))) throw unwritable();
  }

  private async fromGit(repository: RemoteRepository): Promise<string> {
    const revision = await this.git.resolve(repository);
    const exact = isCommit(revision.commit) ? { ...repository, revision: revision.commit } : repository;
    return this.tree(exact, () => this.git.contentsOf(repository, revision));
  }

  /** As Flux takes it: one layer, which is a gzipped tar archive. */
  private async fromArtifact({ url, revision, range, tagFilter, layerType }: RemoteRepository): Promise<string> {
    const client = this.clientFor(url, this.lookup());
    const tags = range === undefined || isDigest(range) ? [] : (await client.tags()).filter(tagFilterOf(tagFilter));
    const tag = bestVersion(tags, range ?? '') ?? revision;
    const manifest = tag !== undefined && TAG.test(tag) ? await client.manifest(tag) : undefined;
    if (!manifest)
      throw new FetchError(`${client.name} has no tag that matches ${tag ?? range}. Correct the revision.`);
    const isWanted = (type: string): boolean =>
      layerType === undefined ? type !== PROVENANCE_LAYER : type === layerType;
    const layer = manifest.layers.find(({ mediaType }) => isWanted(mediaType));
    if (!layer)
      throw new FetchError(`${client.name}:${tag} has no such layer. Check the address and the layerSelector.`);
    if (layer.size > MAX_TREE_BYTES) throw tooLarge(MAX_TREE_BYTES);
    return this.tree({ type: 'artifact', url: '', revision: layer.digest, layerType: 'layer' }, async () => {
      const archive = await client.blob(layer, MAX_TREE_BYTES);
      return { files: usable('artifact', () => unpack(archive, MAX_TREE_BYTES)), links: new Map() };
    });
  }

  /** Resolves to its digest in the cache. One fetch serves all that come to the same commit or layer. */
  private tree(exact: RemoteRepository, fetch: () => Promise<TreeContents>): Promise<string> {
    const { trees } = this.store;
    return getOrCompute(this.trees, remoteKey(exact), async () => {
      const digest = trees.find(exact) ?? (await trees.save(await fetch()));
      if (digest === undefined || !(await trees.point(exact, digest))) throw unwritable();
      return digest;
    });
  }

  private clientFor(address: string, lookup: Lookup): RepositoryClient {
    const reference = parseImageReference(address.replace(/^oci:\/\/|\/+$/g, ''));
    if (!reference) throw new FetchError('Its address is not that of an OCI repository. Correct it.');
    return this.registries.open(reference, lookup).client;
  }

  private async file({ url }: RemoteFile, lookup: Lookup): Promise<Uint8Array> {
    const content = await this.get({ url: addressOf(url), maxBytes: MAX_FILE_BYTES }, lookup);
    if (/^\s*<(?:!doctype|html)/i.test(Buffer.from(content.subarray(0, 200)).toString())) {
      throw new FetchError('It is a web page. Name a file or, for a git repository, put // where its address ends.');
    }
    return content;
  }

  private async chart(chart: RemoteChart, lookup: Lookup): Promise<Uint8Array> {
    const alias = /^(?:@|alias:)(.*)/.exec(chart.repository)?.[1];
    const address = chart.repository.replace(/\/+$/, '');
    const known = this.repositories.find(({ name, url }) => (alias === undefined ? url === address : name === alias));
    if (alias !== undefined && !known) throw new FetchError(`Helm knows no repository ${alias}. Run "helm repo add".`);
    const archive = address.startsWith('oci://')
      ? await this.fromRegistry(chart, address, lookup)
      : await this.fromRepository(chart, known ?? { name: '', url: address, passesLogin: false }, lookup);
    usable('chart', () => unpackChart(archive));
    return archive;
  }

  private async fromRepository(chart: RemoteChart, repository: HelmRepository, lookup: Lookup): Promise<Uint8Array> {
    const { authorization, passesLogin } = repository;
    const indexUrl = addressOf(repository.url.replace(/\/*(?=\?|$)/, '/index.yaml'));
    const index = await this.get({ url: indexUrl, maxBytes: MAX_INDEX_BYTES, authorization }, lookup);
    const entries = indexIn(index)(chart.name);
    if (!entries) throw new FetchError(`${indexUrl.href} is not the index of a chart repository. Check the address.`);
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
    // As Helm has it, the query of a repository's address holds for the archives that it names by a relative one.
    if (!URL.canParse(entry.url)) url.search = indexUrl.search;
    const login = passesLogin || url.origin === indexUrl.origin ? authorization : undefined;
    const archive = await this.get(
      { url, referrer: indexUrl, maxBytes: MAX_ARCHIVE_BYTES, authorization: login },
      lookup,
    );
    if (digest && !hasDigest(archive, digest)) {
      throw new FetchError(
        `The archive from ${url.host} does not have the digest that the index lists. Tell the repository's owner.`,
      );
    }
    return archive;
  }

  private async fromRegistry(chart: RemoteChart, address: string, lookup: Lookup): Promise<Uint8Array> {
    const client = this.clientFor(`${address}/${chart.name}`, lookup);
    const tag = await tagOf(chart, client);
    const manifest = TAG.test(tag) ? await client.manifest(tag) : undefined;
    if (!manifest) throw noSuchVersion(chart, client.repository.registry);
    const layer = manifest.layers.find(({ mediaType }) => CHART_LAYERS.includes(mediaType));
    if (!layer) throw new FetchError(`${client.name}:${tag} is not a Helm chart. Check the address.`);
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
        throw new FetchError(
          `${url.host} denied access (HTTP ${status}). For a chart, give "helm repo add" your login.`,
        );
      }
      if (status === 404) throw new FetchError(`${url.href} does not exist. Check the address.`);
      if (status !== 200) throw network.giveUp(response, lookup);
      if (response.truncated) throw tooLarge(maxBytes);
      return response.body;
    });
  }
}

/** A tag cannot have the `+` of a version, so Helm writes `_`. */
async function tagOf(chart: RemoteChart, client: RepositoryClient): Promise<string> {
  if (chart.isTag || isFixed(chart)) return chart.version.replace('+', '_');
  const tags = (await client.tags()).filter(tagFilterOf(chart.tagFilter));
  const version = bestVersion(
    tags.map((tag) => tag.replace('_', '+')),
    chart.version,
  );
  if (version === undefined) throw noSuchVersion(chart, client.repository.registry, tags.length);
  return version.replace('+', '_');
}

function tagFilterOf(tagFilter = ''): (tag: string) => boolean {
  const test = orUnknown(() => regExpTest(tagFilter));
  if (isUnknown(test)) throw new FetchError(`${test.why}. Correct the semverFilter.`);
  return test;
}

function addressOf(text: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) throw new FetchError('Its address is neither HTTPS nor OCI.');
  return parseUrl(text, new URL(text));
}

function noSuchVersion({ name, version }: RemoteChart, host: string, versions = 1): FetchError {
  const lacking = versions > 0 ? `version of ${name} that matches ${version || '*'}` : `chart ${name}`;
  return new FetchError(`${host} has no ${lacking}. Check the name and the version.`);
}

function usable<T>(noun: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new FetchError(`What was sent is no usable ${noun}: ${describeError(error)}.`);
  }
}

function unwritable(): FetchError {
  return new FetchError('The cache cannot be written. Set PODMIT_CACHE_DIR to a folder that can.');
}
