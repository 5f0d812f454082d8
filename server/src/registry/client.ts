import { createHash } from 'node:crypto';
import { isDigest } from '../kubernetes/image-reference';
import { gathered, LookupError } from './errors';
import { badResponse, overLimit } from './faults';
import { parseJson } from './json';
import { Lookup } from './lookup';
import { parseUrl, type Response } from './network';
import {
  type Descriptor,
  digestOf,
  hasDigest,
  INDEX_TYPE,
  Manifest,
  MANIFEST_TYPES,
  type ManifestFacts,
  MEGABYTE,
  tagFor,
  TagList,
} from './oci';
import { nameOf, type Repository } from './repository';
import type { RegistrySession } from './session';

const MAX_MANIFEST_BYTES = 4 * MEGABYTE;
const MAX_REFERRERS = 200;
const TAGS_PER_PAGE = 1000;
const MAX_TAG_PAGES = 200;
const FIRST_PIECE_BYTES = MEGABYTE;
const MAX_PIECE_BYTES = 8 * MEGABYTE;
/** A registry that serves no ranges sends a blob in one answer, and all of that is in memory at once. */
const MAX_UNRANGED_BYTES = 128 * MEGABYTE;
const PARTIAL_CONTENT = 206;
const NOT_FOUND = 404;
const NO_HEAD = [405, 501];
/** The specification says 404. Harbor before 2.8 answers 401 with no challenge, and others vary. */
const NO_REFERRERS_API = [400, 401, NOT_FOUND, 405, 406, 501];

interface FetchedManifest {
  readonly manifest: Manifest;
  readonly bytes: Uint8Array;
  /** As the registry serves it. */
  readonly mediaType: string;
}

/** Reads one repository on the terms of one look-up. Whatever is asked for by digest is checked against it. */
export class RepositoryClient {
  readonly name: string;
  private hasSignedIn = false;

  constructor(
    private readonly session: RegistrySession,
    readonly repository: Repository,
    readonly lookup: Lookup,
  ) {
    this.name = nameOf(repository);
  }

  /** The digest of a tag, or the proof that a digest exists. By HEAD, which Docker Hub does not count as a pull. */
  async resolve(reference: string): Promise<string> {
    const head = await this.requestManifest('HEAD', reference, [NOT_FOUND, ...NO_HEAD]);
    if (head.status === NOT_FOUND && (await this.signIn())) return this.resolve(reference);
    if (head.status === NOT_FOUND) throw this.notFound(reference);
    const digest = head.headers['docker-content-digest'] ?? '';
    if (head.status === 200 && isDigest(digest) && (digest === reference || !isDigest(reference))) return digest;

    const found = await this.fetchManifest(reference);
    if (!found) throw this.notFound(reference);
    return isDigest(reference) ? reference : digestOf(found.bytes);
  }

  /** Nothing when the registry says that there is none. */
  async manifest(reference: string): Promise<Manifest | undefined> {
    return (await this.fetchManifest(reference))?.manifest;
  }

  async describe(digest: string): Promise<ManifestFacts> {
    const found = await this.fetchManifest(digest);
    if (!found && (await this.signIn())) return this.describe(digest);
    if (!found) throw this.notFound(digest);
    return { mediaType: found.mediaType, size: found.bytes.length };
  }

  async blob({ digest, size }: Descriptor, maxBytes: number): Promise<Uint8Array> {
    if (size > maxBytes) throw overLimit(this.name, `a blob of more than ${maxBytes / MEGABYTE} MB`);
    const response = await this.requestBlob(digest, size, this.lookup);
    if (response.truncated || !hasDigest(response.body, digest)) throw this.mismatch(response, digest);
    return response.body;
  }

  /**
   * A large blob, range by range, since the transport carries whole answers only. Each range has the look-up's deadline
   * to itself, and they grow while they come quickly. The last is given only if the whole has the digest.
   */
  async *pieces({ digest, size }: Descriptor): AsyncGenerator<Uint8Array> {
    const hash = createHash(digest.slice(0, digest.indexOf(':')));
    let length = FIRST_PIECE_BYTES;
    for (let offset = 0; offset < size;) {
      const lookup = this.freshLookup();
      const end = Math.min(offset + length, size);
      let response = await this.requestBlob(digest, end - offset, lookup, `bytes=${offset}-${end - 1}`);
      let piece = response.body;
      if (response.status !== PARTIAL_CONTENT && end - offset < size) {
        response = await this.wholeBlob(digest, size);
        piece = response.body.subarray(offset);
      }
      offset += piece.length;
      hash.update(piece);
      const isRight = offset < size ? piece.length > 0 : digest.endsWith(`:${hash.digest('hex')}`);
      if (response.truncated || !isRight) throw this.mismatch(response, digest);
      const wasQuick = lookup.remainingMs > 0.8 * lookup.terms.timeoutMs;
      length = wasQuick ? Math.min(2 * length, MAX_PIECE_BYTES) : Math.max(length / 2, FIRST_PIECE_BYTES);
      yield piece;
    }
  }

  /** All that refers to a digest. Unfiltered, because the types in such a list are often wrong. */
  async referrers(digest: string): Promise<readonly Descriptor[]> {
    const underTag = async (): Promise<readonly Descriptor[]> => (await this.manifest(tagFor(digest)))?.manifests ?? [];
    // After a failed call the fallback tag is still worth a try, though it proves no absence.
    const byApi = await this.referrersByApi(digest).catch((error: Error) =>
      gathered([Promise.reject(error), underTag()]),
    );
    const listed = byApi ?? (await underTag());
    if (listed.length > MAX_REFERRERS) throw overLimit(this.name, `more than ${MAX_REFERRERS} referrers of one image`);
    return [...new Map(listed.map((descriptor) => [descriptor.digest, descriptor])).values()];
  }

  async tags(): Promise<string[]> {
    let tags: string[] = [];
    let path: string | undefined = `tags/list?n=${TAGS_PER_PAGE}`;
    for (let page = 0; path !== undefined; page++) {
      if (page > MAX_TAG_PAGES) throw badResponse(this.repository.registry, 'lists tags without end');
      const request = { path, maxBytes: MAX_MANIFEST_BYTES, expected: [NOT_FOUND] };
      const response = await this.session.send(this.repository, request, this.lookup);
      if (response.status === NOT_FOUND)
        throw new LookupError('not-found', `${this.name} does not exist. Check the name.`);
      const list = parseJson(TagList, response.body);
      if (!list) throw badResponse(response.url.host, 'sent a broken list of tags');
      tags = tags.concat(list.tags);
      path = nextPage(response);
    }
    return tags;
  }

  /** Some registries answer 404 to those who may not look. Says whether a stored login is now worth another try. */
  async signIn(): Promise<boolean> {
    if (this.hasSignedIn) return false;
    this.hasSignedIn = true;
    return this.session.signIn(this.repository, this.lookup);
  }

  notFound(reference: string): LookupError {
    const what = isDigest(reference) ? `${this.name}@${reference}` : `${this.name}:${reference}`;
    return new LookupError('not-found', `${what} does not exist. Check the name, or push the image.`);
  }

  private wholeBlob(digest: string, size: number): Promise<Response> {
    if (size <= MAX_UNRANGED_BYTES) return this.requestBlob(digest, size, this.freshLookup(size / MAX_PIECE_BYTES));
    const limit = `${MAX_UNRANGED_BYTES / MEGABYTE} MB`;
    throw new LookupError('unsupported', `${this.name} serves no ranges, so a layer over ${limit} cannot be read.`);
  }

  private async requestBlob(digest: string, maxBytes: number, lookup: Lookup, range?: string): Promise<Response> {
    const headers = range ? { range } : undefined;
    const request = { path: `blobs/${digest}`, headers, maxBytes, expected: [NOT_FOUND, PARTIAL_CONTENT] };
    const response = await this.session.send(this.repository, request, lookup);
    if (response.status !== NOT_FOUND) return response;
    throw new LookupError('bad-response', `${this.name} lists the blob ${digest} but lacks it. Push or sign again.`);
  }

  /** On the same terms, with a deadline of its own that is so many times as long. */
  private freshLookup(times = 1): Lookup {
    const { terms, now } = this.lookup;
    return new Lookup({ ...terms, timeoutMs: terms.timeoutMs * Math.ceil(times) }, now);
  }

  /** Nothing when the registry lacks the API. Stops reading once the list is too long. */
  private async referrersByApi(digest: string): Promise<Descriptor[] | undefined> {
    let listed: Descriptor[] = [];
    let path: string | undefined = `referrers/${digest}`;
    for (let page = 0; path !== undefined && listed.length <= MAX_REFERRERS; page++) {
      if (page > MAX_REFERRERS) throw badResponse(this.repository.registry, 'lists referrers without end');
      const request = {
        path,
        headers: { accept: INDEX_TYPE },
        maxBytes: MAX_MANIFEST_BYTES,
        expected: NO_REFERRERS_API,
      };
      const response = await this.session.send(this.repository, request, this.lookup);
      const index = response.status === 200 ? this.parse(response) : undefined;
      if (!index || (!index.manifests && index.mediaType !== INDEX_TYPE)) {
        // Half a list would pass for the whole.
        if (page > 0 || claimsIndex(response)) throw badResponse(response.url.host, 'sent a broken list of referrers');
        return undefined;
      }
      listed = listed.concat(index.manifests ?? []);
      path = nextPage(response);
    }
    return listed;
  }

  private async fetchManifest(reference: string): Promise<FetchedManifest | undefined> {
    const response = await this.requestManifest('GET', reference, [NOT_FOUND]);
    if (response.status === NOT_FOUND) return undefined;
    const manifest = this.parse(response);
    if (!manifest) throw badResponse(response.url.host, 'sent something that is not a manifest');
    if (isDigest(reference) && !hasDigest(response.body, reference)) throw this.mismatch(response, reference);
    return { manifest, bytes: response.body, mediaType: response.headers['content-type'] ?? manifest.mediaType };
  }

  private requestManifest(method: 'GET' | 'HEAD', reference: string, expected: number[]): Promise<Response> {
    const headers = { accept: MANIFEST_TYPES.join(', ') };
    const request = { method, path: `manifests/${reference}`, headers, maxBytes: MAX_MANIFEST_BYTES, expected };
    return this.session.send(this.repository, request, this.lookup);
  }

  private parse(response: Response): Manifest | undefined {
    if (response.truncated) throw overLimit(this.name, `a manifest of more than ${MAX_MANIFEST_BYTES / MEGABYTE} MB`);
    return parseJson(Manifest, response.body);
  }

  private mismatch({ url }: Response, digest: string): LookupError {
    return badResponse(url.host, `sent content that does not have the digest ${digest}`);
  }
}

function claimsIndex({ status, headers }: Response): boolean {
  return status === 200 && (headers['content-type']?.startsWith(INDEX_TYPE) ?? false);
}

/** Only the path is used: a registry behind a gateway may not know the name under which it is reached. */
function nextPage({ headers, url }: Response): string | undefined {
  const link = /<([^<>]*)>[^<]*;\s*rel="?next\b/i.exec(headers['link'] ?? '')?.[1];
  if (link === undefined) return undefined;
  const { pathname, search } = parseUrl(link, url);
  return pathname + search;
}
