import type { Transport } from '../../../shared/http';
import { AnswerCache } from './cache';
import { CachedRepository } from './cached-repository';
import { RepositoryClient } from './client';
import { Credentials } from './credentials';
import { cacheFolder, DiskStore } from './disk-store';
import { Guard, type Resolver } from './guard';
import { allowListsOf } from './host-patterns';
import type { Lookup } from './lookup';
import { Network } from './network';
import type { Repository } from './repository';
import { RegistrySession } from './session';
import { createTransport } from './transport';

export interface RegistryOptions {
  /** Sends every request. By default, from this process and through the proxy in its environment. */
  readonly transport?: Transport;
  readonly resolver?: Resolver;
  /** The editor's setting. `PODMIT_ALLOWED_HOSTS` applies as well. Empty means no limit. */
  readonly allowedHosts?: readonly string[];
  /** Hosts that may be reached over plain HTTP. Must come from the user, never from a project. */
  readonly insecureRegistries?: readonly string[];
  /** By default `PODMIT_CACHE_DIR`, or else the user's cache folder. */
  readonly cacheDir?: string;
  /** For `PODMIT_*`, the places of Docker's and Podman's logins, and credential helpers. */
  readonly env?: NodeJS.ProcessEnv;
  /** Files in Docker's format that are searched for a login before Docker's own. */
  readonly loginFiles?: readonly string[];
}

/** The state that all look-ups share: connections, tokens, outages and the cache. */
export interface Registries {
  readonly guard: Guard;
  readonly network: Network;
  readonly cache: AnswerCache;
  open(repository: Repository, lookup: Lookup): CachedRepository;
}

export function createRegistries(options: RegistryOptions): Registries {
  const { env = process.env, transport = createTransport(), resolver, insecureRegistries = [] } = options;
  const allowLists = allowListsOf(env, options.allowedHosts);
  const guard = new Guard({ allowLists, insecureRegistries, resolver });
  const network = new Network(transport, guard);
  const session = new RegistrySession(network, new Credentials(env, options.loginFiles));
  const cacheDir = options.cacheDir ?? cacheFolder(env);
  const cache = new AnswerCache(new DiskStore(cacheDir));
  return {
    guard,
    network,
    cache,
    open: (repository, lookup) => new CachedRepository(new RepositoryClient(session, repository, lookup), cache),
  };
}
