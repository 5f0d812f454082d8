// The read side of the OCI distribution API, over content held in memory.
import { createHash } from 'node:crypto';
import type { Reply, SeenRequest } from './server';

export const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
export const INDEX = 'application/vnd.oci.image.index.v1+json';

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
  [field: string]: unknown;
}

export interface StoreOptions {
  /** Serves the referrers API. Without it, as on Distribution 2 and GHCR, referrers go into an index under a tag. */
  referrersApi?: boolean;
  /** Referrers per page of that API. */
  pageSize?: number;
  /** Answers a request for a range with the whole blob. */
  ignoresRanges?: boolean;
}

export const sha256 = (content: string | Buffer) => createHash('sha256').update(content).digest();
export const tagOf = (digest: string, suffix = '') => digest.replace(':', '-') + suffix;
const toBytes = (content: unknown) => (Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content)));
const indexOf = (manifests: Descriptor[]) => ({ schemaVersion: 2, mediaType: INDEX, manifests });

export class Store {
  /** By the path that follows `/v2/`. */
  private readonly content = new Map<string, { descriptor: Descriptor; body: Buffer }>();
  private readonly referrers = new Map<string, Descriptor[]>();

  constructor(private readonly options: StoreOptions) {}

  /** Content that is not bytes is stored as JSON. */
  putBlob(repository: string, mediaType: string, content: unknown) {
    return this.put(`${repository}/blobs`, mediaType, toBytes(content));
  }

  putManifest(repository: string, fields: object, tag?: string) {
    const manifest = { schemaVersion: 2, mediaType: 'manifests' in fields ? INDEX : MANIFEST, ...fields };
    return this.put(`${repository}/manifests`, manifest.mediaType, toBytes(manifest), tag);
  }

  /** Adds a layer to the manifest under a tag, as cosign does for `.sig` and `.att`. */
  appendLayer(repository: string, tag: string, layer: Descriptor) {
    const before = this.content.get(`${repository}/manifests/${tag}`);
    const layers: Descriptor[] = before ? JSON.parse(before.body.toString()).layers : [];
    const config = this.putBlob(repository, 'application/vnd.oci.image.config.v1+json', {});
    this.putManifest(repository, { config, layers: [...layers, layer] }, tag);
  }

  addReferrer(repository: string, subject: string, referrer: Descriptor) {
    const key = `${repository}/referrers/${subject}`;
    const all = [...(this.referrers.get(key) ?? []), referrer];
    this.referrers.set(key, all);
    if (!this.options.referrersApi) this.putManifest(repository, indexOf(all), tagOf(subject));
  }

  answer({ url, headers }: Pick<SeenRequest, 'url'> & Partial<SeenRequest>): Reply {
    const { pathname, searchParams } = new URL(url, 'http://registry');
    const key = pathname.slice('/v2/'.length);
    if (key === '') return { body: '{}' };
    if (this.options.referrersApi && key.includes('/referrers/'))
      return this.page(key, Number(searchParams.get('from')));
    const found = this.content.get(key);
    if (!found) return { status: 404, body: '{"errors":[{"code":"MANIFEST_UNKNOWN"}]}' };
    const [, from, to] = /^bytes=(\d+)-(\d+)$/.exec(headers?.range ?? '') ?? [];
    if (from && !this.options.ignoresRanges) return { status: 206, body: found.body.subarray(+from, +to! + 1) };
    const { mediaType, digest } = found.descriptor;
    return { headers: { 'content-type': mediaType, 'docker-content-digest': digest }, body: found.body };
  }

  private page(key: string, from: number): Reply {
    const all = this.referrers.get(key) ?? [];
    const to = from + (this.options.pageSize ?? all.length);
    const link = to < all.length && { link: `</v2/${key}?from=${to}>; rel="next"` };
    return { headers: { 'content-type': INDEX, ...link }, body: toBytes(indexOf(all.slice(from, to))) };
  }

  private put(folder: string, mediaType: string, body: Buffer, tag?: string): Descriptor {
    const descriptor = { mediaType, digest: `sha256:${sha256(body).toString('hex')}`, size: body.length };
    for (const name of [descriptor.digest, tag ?? descriptor.digest]) {
      this.content.set(`${folder}/${name}`, { descriptor, body });
    }
    return descriptor;
  }
}
