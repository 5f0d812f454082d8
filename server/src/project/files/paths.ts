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

/** A folder counts as inside itself. */
export function isInside(folder: string, file: string): boolean {
  return file === folder || file.startsWith(folder.endsWith(path.sep) ? folder : folder + path.sep);
}

/** Editors and Node disagree on the case of a Windows drive letter, so such paths cannot be compared as text. */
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

export function isManifestOrKustomization(file: string): boolean {
  return isManifestName(file) || isKustomization(file);
}
