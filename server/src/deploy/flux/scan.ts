// What Flux finds in a folder that has no kustomization, and lists in one of its own making.
import path from 'node:path';
import { looksLikeSnapshot } from '../../project/cluster/snapshot';
import { CONFIG_NAME } from '../../project/config/config';
import { groupBy } from '../../util/collections';
import { readDocument, readDocuments } from '../../yaml/document';
import { mayHold } from '../../yaml/split';
import { kustomizationIn } from '../kustomize/controller';
import { entriesBelow, type FolderEntry } from '../listing';
import type { Sources } from '../sources';

export interface ScannedFolder {
  /** Each manifest, and each folder that has a kustomization. */
  readonly resources: readonly string[];
  /** Podmit's own files, which Flux fails on. */
  readonly misplacedFiles: readonly string[];
  /** What else it fails on: charts, and YAML files that are no resources. */
  readonly strays: readonly string[];
}

export function scan(folder: string, sources: Sources): ScannedFolder {
  const entries = entriesBelow(folder, sources, (entry) => roleOfFolder(entry, sources) === undefined);
  const roleOf = ({ path: entry, isFolder }: FolderEntry): keyof ScannedFolder | undefined =>
    isFolder ? roleOfFolder(entry, sources) : roleOfFile(entry, sources);
  const byRole = groupBy(entries, roleOf);
  const having = (role: keyof ScannedFolder): string[] => byRole.get(role)?.map((entry) => entry.path) ?? [];
  return { resources: having('resources'), misplacedFiles: having('misplacedFiles'), strays: having('strays') };
}

function roleOfFolder(folder: string, sources: Sources): keyof ScannedFolder | undefined {
  if (kustomizationIn(folder, sources)) return 'resources';
  return sources.isFile(path.join(folder, 'Chart.yaml')) ? 'strays' : undefined;
}

function roleOfFile(file: string, sources: Sources): keyof ScannedFolder | undefined {
  if (!/\.ya?ml$/.test(file)) return undefined;
  const text = sources.text(file) ?? '';
  if (isOwnFile(file, text)) return 'misplacedFiles';
  if (mayHold(text, () => true)) return 'resources';
  return hasData(text) ? 'strays' : undefined;
}

/** A config with any setting in it, or a cluster snapshot under any name. */
function isOwnFile(file: string, text: string): boolean {
  return looksLikeSnapshot(text) || (path.basename(file) === CONFIG_NAME && readDocument(text).root.isSet);
}

/** Flux passes over a document that is empty, or an empty map or list. */
function hasData(text: string): boolean {
  return readDocuments(text).some(
    ({ root, problem }) => problem !== undefined || root.kind === 'scalar' || root.keys.length + root.items.length > 0,
  );
}
