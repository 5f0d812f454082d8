import { BUNDLE, bundle, legacyAttestation, legacySignature, SIGNATURE_PREDICATE, type Layer } from './cosign';
import type { TestSigner } from './keys';
import { layerOf, type LayerFiles } from './layers';
import { serve, type Interceptor, type ServeOptions } from './server';
import { Store, tagOf, type Descriptor, type StoreOptions } from './store';

const EMPTY = 'application/vnd.oci.empty.v1+json';
const LAYER = 'application/vnd.oci.image.layer.v1.tar+gzip';
const LEGACY_REFERRER = 'application/vnd.dev.cosign.artifact.sig.v1+json';

export interface PushedImage {
  /** `host/path:tag` */
  reference: string;
  /** `host/path:tag@digest` */
  pinned: string;
  /** The path alone. */
  repository: string;
  digest: string;
  descriptor: Descriptor;
}

export interface ImageContent {
  user?: string;
  /** The lowest first. Files become a gzipped tar, and bytes are stored as they are. */
  layers?: (LayerFiles | Buffer)[];
}

export interface SignOptions {
  /** `bundle`, the default, as cosign 3 signs; `legacy` as cosign 2 does; `legacy-referrer` as its OCI 1.1 mode. */
  form?: 'bundle' | 'legacy' | 'legacy-referrer';
  annotations?: Record<string, string>;
  /** The path of another repository in this registry, as with `COSIGN_REPOSITORY`. */
  repository?: string;
  /** Lists a bundle under the wrong artifact type and without annotations, as cosign 3.0 does in a fallback index. */
  mislabelled?: boolean;
  /** Signs another image's digest, which is what a signature copied from that image looks like. */
  copiedFrom?: PushedImage;
  /** Alters the layer after signing. */
  tamper?: (layer: Layer) => Layer;
}

export interface AttestOptions extends SignOptions {
  predicateType: string;
  predicate?: unknown;
}

export type TestRegistry = Awaited<ReturnType<typeof startRegistry>>;

export async function startRegistry(options: StoreOptions & ServeOptions = {}) {
  const store = new Store(options);
  let interceptor: Interceptor | undefined;
  let pushes = 0;
  const server = await serve(
    async (request) => (await interceptor?.(request, () => store.answer(request))) ?? store.answer(request),
    options,
  );

  function publish(name: string, manifest: (repository: string) => object): PushedImage {
    const [repository = name, tag = 'latest'] = name.split(':');
    const descriptor = store.putManifest(repository, manifest(repository), tag);
    const { digest } = descriptor;
    const reference = `${server.host}/${repository}:${tag}`;
    return { reference, pinned: `${reference}@${digest}`, repository, digest, descriptor };
  }

  /** Pushes `path:tag`. Every push has its own digest, so pushing a name again moves the tag. */
  function push(name: string, { user, layers = [] }: ImageContent = {}) {
    const config = { config: { User: user }, history: [{ comment: `${name} ${++pushes}` }] };
    return publish(name, (repository) => ({
      config: store.putBlob(repository, 'application/vnd.oci.image.config.v1+json', config),
      layers: layers.map((layer) => store.putBlob(repository, LAYER, Buffer.isBuffer(layer) ? layer : layerOf(layer))),
    }));
  }

  /** Pushes a multi-platform index, such as `{ 'linux/amd64': { user: '1000' }, 'linux/arm64': {} }`. */
  function pushIndex(name: string, platforms: Record<string, ImageContent> = { 'linux/amd64': {} }) {
    const children = Object.values(platforms).map((config) => push(name, config));
    const manifests = Object.keys(platforms).map((platform, position) => {
      const [os, architecture] = platform.split('/');
      return { ...children[position]!.descriptor, platform: { os, architecture } };
    });
    return { ...publish(name, () => ({ manifests })), children };
  }

  async function attest(image: PushedImage, signer: TestSigner, options: AttestOptions) {
    const { form = 'bundle', repository = image.repository, predicateType, tamper = (layer) => layer } = options;
    const isSignature = predicateType === SIGNATURE_PREDICATE;
    const claim = {
      ...options,
      name: `${server.host}/${image.repository}`,
      digest: (options.copiedFrom ?? image).digest,
    };
    const write = form === 'bundle' ? bundle : isSignature ? legacySignature : legacyAttestation;
    const { mediaType, content, annotations } = tamper(await write(claim, signer));
    const layer = { ...store.putBlob(repository, mediaType, content), annotations };
    if (form === 'legacy')
      return store.appendLayer(repository, tagOf(image.digest, isSignature ? '.sig' : '.att'), layer);

    const labels =
      form === 'bundle'
        ? { artifactType: BUNDLE, annotations: { 'dev.sigstore.bundle.predicateType': predicateType } }
        : { artifactType: LEGACY_REFERRER };
    const config = store.putBlob(repository, EMPTY, {});
    const referrer = store.putManifest(repository, { ...labels, config, layers: [layer], subject: image.descriptor });
    store.addReferrer(repository, image.digest, {
      ...referrer,
      ...(options.mislabelled ? { artifactType: EMPTY } : labels),
    });
  }

  return {
    ...server,
    /** For content that the helpers here cannot write. */
    store,
    push,
    pushIndex,
    attest,
    sign: (image: PushedImage, signer: TestSigner, options: SignOptions = {}) =>
      attest(image, signer, { ...options, predicateType: SIGNATURE_PREDICATE }),
    /** Puts a function before the registry, in place of the last one. With no argument, removes it. */
    intercept: (next?: Interceptor) => {
      interceptor = next;
    },
  };
}
