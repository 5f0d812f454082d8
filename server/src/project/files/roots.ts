// Where a project or a chart begins.
import path from 'node:path';
import { isInside, isSamePath, upwards } from './paths';
import { readText } from './text';
import type { FileTree } from './tree';

/**
 * The git repository around a folder; else the outermost of the working folders that holds it; else the folder. A
 * submodule is part of the repository around it, unless the user works only within the submodule.
 */
export function projectRoot(tree: FileTree, folder: string, workingFolders: readonly string[]): string {
  const [outermost] = workingFolders.filter((working) => isInside(working, folder)).sort((a, b) => a.length - b.length);
  const isTop = (candidate: string): boolean =>
    isRepository(tree, candidate) && (!outermost || isInside(candidate, outermost) || !isSubmodule(tree, candidate));
  return [...upwards(folder)].find(isTop) ?? outermost ?? folder;
}

export function isRepository(tree: FileTree, folder: string): boolean {
  return tree.info(path.join(folder, '.git')) !== undefined;
}

/** Whether a folder below a project's root is a project of its own. */
export function isOtherProject(tree: FileTree, folder: string): boolean {
  return isRepository(tree, folder) && !isSubmodule(tree, folder);
}

function isSubmodule(tree: FileTree, repository: string): boolean {
  const parent = [...upwards(path.dirname(repository))].find((folder) => isRepository(tree, folder));
  if (!parent) return false;
  const listed = (readText(tree, path.join(parent, '.gitmodules')).text ?? '').matchAll(
    /^\s*path\s*=\s*"?(.*?)"?\s*$/gm,
  );
  return [...listed].some(([, name = '']) => isSamePath(path.join(parent, name), repository));
}

/** Whether the file is below a chart's `templates/`. It needs no index of the project. */
export function isChartTemplate(tree: FileTree, file: string): boolean {
  const isTemplates = (folder: string): boolean =>
    path.basename(folder) === 'templates' && tree.info(path.join(folder, '..', 'Chart.yaml')) !== undefined;
  return file.includes('templates') && [...upwards(path.dirname(file))].some(isTemplates);
}
