// How the targets of a project reach other repositories: through the folders that the user names, and through the cache.
import path from 'node:path';
import { NotRendered } from '../deploy/not-rendered';
import { NotFetched, remoteKey } from '../deploy/remote/remote';
import { plainAddress, type RemoteRepository, shownAddress } from '../deploy/remote/repository';
import type { RemoteStore } from '../deploy/remote/store';
import type { Elsewhere } from '../deploy/sources';
import { CONFIG_NAME } from '../project/config/config';
import { type MountedTree, movedTree } from '../project/files/mounts';
import { isInside } from '../project/files/paths';
import type { TrackedReads } from '../project/files/tracked-reads';
import { DISK } from '../project/files/tree';
import { sha256 } from '../util/digest';
import type { ProjectOutline } from './host';

/** One for each piece of work, since it remembers what that work has asked. */
export class OtherRepositories implements Elsewhere {
  /** What was looked for in the cache, be it there or not, by `remoteKey`. */
  readonly asked = new Map<string, RemoteRepository>();
  readonly assumptions = new Set<string>();

  constructor(
    private readonly project: ProjectOutline,
    private readonly store: RemoteStore,
    private readonly reads: TrackedReads,
  ) {}

  named(address: string, file: string): string | undefined {
    const { root, host } = this.project;
    const folderIn = (sources: ReadonlyMap<string, string> = new Map()): string | undefined =>
      [...sources].find(([one]) => plainAddress(one) === plainAddress(address))?.[1];
    const flagged = folderIn(host.settings.sources);
    if (flagged !== undefined && !isInside(root, flagged)) {
      const hash = sha256(flagged);
      const make = (top: string): MountedTree => ({ tree: movedTree(DISK, flagged, top) });
      return host.files.mounts.mount(root, path.basename(flagged), hash, make);
    }
    const configFile = host.configs.of(file).file ?? path.join(root, CONFIG_NAME);
    const folder =
      flagged ?? this.reads.observe(`source ${address}`, configFile, () => folderIn(host.configs.of(file).sources));
    if (folder === undefined || isInside(root, folder)) return folder;
    const reason = `the folder that ${CONFIG_NAME} names for ${shownAddress(address)} is outside the project`;
    throw new NotRendered(reason, undefined, 'Copy it into the project, or name it on the command line.');
  }

  fetched(repository: RemoteRepository): string {
    const key = remoteKey(repository);
    this.asked.set(key, repository);
    const { root } = this.project;
    const top = this.store.trees.mount(repository, root, this.reads);
    if (top !== undefined) return top;
    throw new NotFetched(
      repository,
      this.reads.observe(`failure ${key}`, root, () => this.store.failures.get(key)),
    );
  }

  assume(sentence: string): void {
    this.assumptions.add(sentence);
  }
}
