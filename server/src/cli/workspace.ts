// Turns the flags of a command into a workspace.
import path from 'node:path';
import { asOnDisk } from '../project/files/spelling';
import { DISK, isFolder } from '../project/files/tree';
import { isHostPattern } from '../registry/host-patterns';
import { Workspace } from '../service/workspace';
import { mask } from '../util/mask';
import { type Options, UsageError } from './options';
import { printLines } from './terminal';

export function openWorkspace(named: readonly string[], options: Options): Workspace {
  const { level, pssVersion, namespace, render, config, policy = [], insecureRegistry } = options;
  const invalid = insecureRegistry?.find((host) => !isHostPattern(host));
  if (invalid !== undefined) throw new UsageError(`--insecure-registry takes one HOST or HOST:PORT, not "${invalid}"`);
  const settings = {
    // A folder that the user names is a working folder too. Outside a repository, all below it is then one project.
    folders: [asOnDisk(process.cwd()), ...named.filter((one) => isFolder(DISK, one))],
    named,
    cluster: options.cluster,
    locatesImages: options.images,
    keepsChecks: options.since !== undefined,
    flags: { level, version: pssVersion },
    clusterVersion: options.kubeVersion,
    defaultNamespace: namespace,
    onlyNamespaces: options.onlyNamespace,
    configFile: config === undefined ? undefined : existing(config),
    policyPaths: policy.map(existing),
    sources: new Map(options.source?.map(parseSource)),
    renderForbidden: render ? undefined : '--no-render was given',
    registries: { insecureRegistries: insecureRegistry },
  };
  const workspace: Workspace = new Workspace(settings, (error, file) => {
    const detail = mask((error instanceof Error && error.stack) || String(error), workspace.secrets);
    printLines(`${file}: ${detail}`.split('\n'), process.stderr);
  });
  return workspace;
}

function parseSource(given: string): [string, string] {
  const [, address, name = ''] = /^([^=]+)=(.+)$/.exec(given) ?? [];
  if (address === undefined) throw new UsageError(`--source takes ADDRESS=FOLDER, not "${given}"`);
  const folder = existing(name);
  if (!isFolder(DISK, folder)) throw new UsageError(`${name} is no folder`);
  return [address, folder];
}

/** The absolute path. Throws a `UsageError` if nothing is there. */
export function existing(given: string): string {
  const file = asOnDisk(path.resolve(given));
  if (given === '' || !DISK.info(file)) throw new UsageError(`${given || 'An empty path'} does not exist`);
  return file;
}
