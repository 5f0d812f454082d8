import seeds from '@sigstore/tuf/seeds.json';

/** A Sigstore instance, as known when Podmit was built. */
export interface SigstoreInstance {
  /** The address of its TUF repository. */
  readonly mirror: string;
  /** The `root.json` from which every update must be signed down. */
  readonly tufRoot: string;
  readonly trustedRoot: string;
}

const MIRROR = 'https://tuf-repo-cdn.sigstore.dev';
const decode = (base64: string): string => Buffer.from(base64, 'base64').toString();

/** The bundler copies the seeds in, so updating `@sigstore/tuf` updates the root that Podmit ships. */
export const PUBLIC_SIGSTORE: SigstoreInstance = {
  mirror: MIRROR,
  tufRoot: decode(seeds[MIRROR]['root.json']),
  trustedRoot: decode(seeds[MIRROR].targets['trusted_root.json']),
};
