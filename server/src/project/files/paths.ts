import path from 'node:path';

export const SNAPSHOT_NAME = '.podmit-cluster.yaml';

export function isManifestName(file: string): boolean {
  return /\.(?:ya?ml|json)$/i.test(file) && !file.endsWith(SNAPSHOT_NAME);
}

export function isKustomization(file: string): boolean {
  return /^(?:kustomization\.ya?ml|Kustomization)$/.test(path.basename(file));
}

export function isChartFile(file: string): boolean {
  return path.basename(file) === 'Chart.yaml';
}

/** A Go template of Helmfile's. helm-docs has the same ending for Markdown. */
export function isTemplateName(file: string): boolean {
  return /(?<!\.md)\.gotmpl$/.test(file);
}

export function isTerraform(file: string): boolean {
  return file.endsWith('.tf');
}

/** For a file that is named like a set of values: the folder of the chart that it would be for. */
export function chartBeside(file: string): string | undefined {
  if (!/\.ya?ml$/.test(file)) return undefined;
  const folder = path.dirname(file);
  if (path.basename(folder) === 'ci') return path.dirname(folder);
  return /^(?:values[-.](?!schema\.).+|.+-values)\.ya?ml$/.test(path.basename(file)) ? folder : undefined;
}

/** A folder counts as inside itself. */
export function isInside(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

/** For a path that has not been through `asOnDisk`. On Windows it ignores letter case. */
export function isSamePath(a: string, b: string): boolean {
  return path.relative(a, b) === '';
}

/** With `/` on every system. */
export function relativePath(from: string, to: string): string {
  return path.relative(from, to).replaceAll(path.sep, '/') || '.';
}

/** The folder itself, then each one above it. */
export function* upwards(folder: string): Generator<string> {
  yield folder;
  const parent = path.dirname(folder);
  if (parent !== folder) yield* upwards(parent);
}

/** The files that a folder is searched for. */
export function isCheckedName(file: string): boolean {
  return isManifestName(file) || isKustomization(file) || isTemplateName(file) || isTerraform(file);
}
