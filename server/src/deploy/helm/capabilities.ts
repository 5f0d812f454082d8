// What a chart finds in `.Capabilities.APIVersions`.
import { gunzipSync } from 'node:zlib';
import { builtInApis } from '../../kubernetes/apis';
import { apisDefinedIn } from '../../kubernetes/definitions';
import { isInside } from '../../project/files/paths';
import { attempt } from '../../util/attempt';
import { getOrCompute } from '../../util/collections';
import { dataAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import type { RenderContext } from '../target';
import type { JobFiles } from '../tools/job';
import { MAX_UNPACKED_BYTES } from './chart';
import { CHART_FOLDER } from './job';
import type { RenderedChart } from './render';

const DEFINITION_FILE = /^(?:charts\/[^/]+\/)*crds\/.*\.(?:ya?ml|json)$/;
const GOES_THROUGH_ALL = /\bAPIVersions\b(?!\.Has\b)/;

/**
 * The APIs of its cluster that a chart can tell are there. `Has` sees a custom one only if the chart or its values name
 * the group. The others are left out, so that the rendering outlasts a change to them.
 */
export function apisSeenBy(
  chart: JobFiles,
  values: readonly string[],
  kubeVersion: string,
  { settings, sources }: RenderContext,
): string[] {
  const texts = [...Array.from(chart, searchableText), ...values];
  if (!texts.some((text) => text.includes('APIVersions'))) return [];
  const seesAll = texts.some((text) => GOES_THROUGH_ALL.test(text));
  const named = new Map<string, boolean>();
  const isNamed = (group: string): boolean =>
    seesAll || getOrCompute(named, group, () => texts.some((text) => text.includes(group)));
  // Helm installs a chart's own definitions before it renders the rest.
  const own = [...chart].filter(([name]) => name.startsWith(`${CHART_FOLDER}/crds/`));
  return [
    ...own.flatMap(([, content]) => apisDefinedIn(content.toString())),
    ...builtInApis(Number(kubeVersion.split('.')[1]), settings.platform),
    // A snapshot may have more of them than a command line holds.
    ...(settings.apiVersions ?? []).filter((api) => isNamed(api.replace(/\/.*/, ''))),
    ...(settings.customApis?.(isNamed, sources.reads) ?? []),
  ];
}

function searchableText([name, content]: readonly [string, string | Buffer]): string {
  if (name.endsWith('.md')) return '';
  if (!name.endsWith('.tgz')) return content.toString();
  return attempt(() => gunzipSync(content, { maxOutputLength: MAX_UNPACKED_BYTES }))?.value.toString('latin1') ?? '';
}

/** Those of the `crds` folders, which Helm installs and does not print. A subchart that is turned off has none. */
export function apisDefinedBy(
  { files, parts, sources }: Pick<RenderedChart, 'files' | 'parts' | 'sources'>,
  values: DataMap,
): string[] {
  const off = parts.filter(({ prefix }) => prefix.length > 0 && dataAt(values, [...prefix, 'enabled']) === false);
  return [...files]
    .filter(([name, file]) => DEFINITION_FILE.test(name) && !off.some(({ folder }) => isInside(folder, file)))
    .flatMap(([, file]) => apisDefinedIn(sources.text(file) ?? ''));
}
