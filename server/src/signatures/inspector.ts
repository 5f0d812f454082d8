import { Lookup } from '../registry/lookup';
import { createRegistries, type RegistryOptions } from '../registry/registries';
import { Inspection } from './inspection';
import type { ImageInspector } from './model';
import type { SigstoreInstance } from './public-sigstore';
import type { TrustedRoots } from './trusted-roots';

export interface InspectorOptions extends RegistryOptions {
  /** Milliseconds since the epoch, for the age of what is remembered. Deadlines run on real time. */
  readonly now?: () => number;
  /** The Sigstore to trust where a look-up names no trusted root. By default the public one. */
  readonly sigstore?: SigstoreInstance;
}

/** Keep one for a whole run, or until the settings change: its look-ups share connections, tokens and outages. */
export function createInspector(options: InspectorOptions = {}): ImageInspector {
  const { now = Date.now } = options;
  const registries = createRegistries(options);
  let roots: Promise<TrustedRoots> | undefined;
  // Loaded on first use, since a key without a log needs no trusted root.
  const trustedRoots = (): Promise<TrustedRoots> =>
    (roots ??= import('./trusted-roots').then(({ TrustedRoots }) => new TrustedRoots(registries, options.sigstore)));
  return {
    inspect: (image, terms) =>
      new Inspection(image, terms, { registries, trustedRoots, lookup: new Lookup(terms, now) }),
  };
}
