import path from 'node:path';

export function isManifestName(file: string): boolean {
  return /\.(?:ya?ml|json)$/i.test(file);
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

/** With `/` on every system. */
export function relativePath(from: string, to: string): string {
  return path.relative(from, to).replaceAll(path.sep, '/') || '.';
}

/** The folder itself, then each one above it. */
export function* upwards(folder: string): Generator<string> {
  for (let current = folder, last = ''; current !== last; last = current, current = path.dirname(current)) {
    yield current;
  }
}
