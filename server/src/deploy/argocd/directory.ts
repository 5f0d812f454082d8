// A source of an Application that is a folder of plain manifests. No tool runs for it.
import path from 'node:path';
import { isChartFile, isKustomization, isManifestName, relativePath } from '../../project/files/paths';
import { isChartTemplate } from '../../project/files/roots';
import { listOf } from '../../util/words';
import { mayHold } from '../../yaml/split';
import type { Value } from '../../yaml/value';
import { joinRenderings } from '../join';
import { entriesBelow } from '../listing';
import { NotRendered, PIPE_CURE } from '../not-rendered';
import { asWritten } from '../plain';
import { textAt } from '../references';
import type { Sources } from '../sources';
import type { Renderable } from '../target';
import { sourceFilePattern } from './patterns';

const SKIP_MARK = '+argocd:skip-file-rendering';

/** `settings` is the source's `directory`. */
export function planDirectory(folder: string, settings: Value, sources: Sources): Renderable {
  const recurses = settings.get('recurse').boolean === true;
  const isIncluded = sourceFilePattern(textAt(settings, 'include') ?? '*');
  const isExcluded = sourceFilePattern(textAt(settings, 'exclude') ?? '');
  const selected = entriesBelow(folder, sources, () => recurses)
    .filter(({ isFolder }) => !isFolder)
    .map((entry) => entry.path)
    .filter((file) => isIncluded(relativePath(folder, file)) && !isExcluded(relativePath(folder, file)))
    .sort(inWalkOrder);
  const readsAnyName = settings.get('disableExtensionFilter').boolean === true;
  const isManifest = (file: string): boolean => {
    if (
      !(readsAnyName || isManifestName(file)) ||
      isKustomization(file) ||
      isChartFile(file) ||
      isChartTemplate(sources.reads.files, file)
    )
      return false;
    const text = sources.text(file) ?? '';
    return !text.includes(SKIP_MARK) && mayHold(text, () => true);
  };
  const files = new Set(selected.filter(isManifest));
  const jsonnet = selected.filter((file) => file.endsWith('.jsonnet')).map((file) => sources.guard.name(file));

  return {
    folder,
    includes: (file) => files.has(file),
    files: () => [...files],
    unrendered: () => ({}),
    render(context) {
      const unrenderedParts =
        jsonnet.length > 0 ? [new NotRendered(`${listOf(jsonnet, 3)} is Jsonnet`, undefined, PIPE_CURE)] : [];
      if (unrenderedParts[0] && files.size === 0) return Promise.reject(unrenderedParts[0]);
      for (const file of files) {
        const problem = context.sources.documents(file).find((document) => document.problem)?.problem;
        if (problem)
          return Promise.reject(
            new NotRendered(`${sources.guard.name(file)} is not valid YAML`, { file, span: problem }),
          );
      }
      return Promise.resolve({
        ...joinRenderings(Array.from(files, (file) => asWritten(file, context.sources))),
        unrenderedParts,
      });
    },
  };
}

/** By name, with all that is in a folder in that folder's place. Of two resources that are the same, the later counts. */
function inWalkOrder(one: string, other: string): number {
  const key = (file: string): string => file.replaceAll(path.sep, '\0');
  return key(one) < key(other) ? -1 : 1;
}
