// The `.argocd-source.yaml` files of a folder, which change the settings of any source that names the folder.
import path from 'node:path';
import { mapAt, mergePatched, withMapAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { type Path, startsWith, type Value } from '../../yaml/value';
import { NotRendered } from '../not-rendered';
import { below, type Origin, originOfFile } from '../origin';
import type { PlanContext } from '../references';
import type { Sources } from '../sources';
import { assemble } from './assembled';

/** The rest of a source says where the files are, and cannot be overridden. */
export const TOOLS = ['helm', 'kustomize', 'directory', 'plugin'] as const;

/** The weakest first. */
export function overrideFilesIn(folder: string, applicationName: string, sources: Sources): string[] {
  const names = ['.argocd-source.yaml', `.argocd-source-${applicationName}.yaml`];
  return names.map((name) => path.join(folder, name)).filter((file) => sources.isFile(file));
}

/** The source, in a copy of its Application to which each file has been applied as a JSON merge patch. */
export async function withOverrides(source: Origin, files: readonly string[], context: PlanContext): Promise<Origin> {
  if (files.length === 0) return source;
  const { sources } = context;
  const top = { ...source, value: source.resource.value };
  const place = source.value.path.slice(top.value.path.length);
  const patches = files.map((file) => patchIn(file, sources));
  const settingsOf = ({ value }: Origin): DataMap =>
    Object.fromEntries(Object.entries(mapAt(value.toData())).filter(([key]) => TOOLS.some((tool) => tool === key)));
  const merged = patches
    .map(settingsOf)
    .reduce((under, over) => mapAt(mergePatched(under, over)), mapAt(source.value.toData()));

  const provenanceOf = (at: Path): Origin => {
    const steps = at.slice(place.length);
    const patch = startsWith(at, place) ? patches.findLast(({ value }) => decides(value, steps)) : undefined;
    return patch ? below(patch, ...steps) : below(top, ...at);
  };
  const data = withMapAt(mapAt(top.value.toData()), place, merged);
  const file = path.join(sources.root, 'podmit-application.yaml');
  return below(await assemble(file, { data, inputs: [top, ...patches], provenanceOf }, context), ...place);
}

function patchIn(file: string, sources: Sources): Origin {
  const { problem } = sources.document(file);
  if (!problem) return originOfFile(file, sources);
  throw new NotRendered(`${sources.guard.name(file)} is not valid YAML`, { file, span: problem }, 'Correct it.');
}

/** Whether a merge patch says what is at the path. It replaces all but maps whole. */
export function decides(patch: Value, at: Path): boolean {
  const kinds = at.map((_, index) => patch.get(...at.slice(0, index + 1)).kind);
  return kinds.some((kind) => kind !== 'map' && kind !== 'absent');
}
