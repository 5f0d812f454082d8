// Kustomize decodes with Go's JSON rules, under which `Resources` and even `reſources` mean `resources`.
import type { Value } from '../../yaml/value';

/** A field from a later version might name a file or a URL, so any other is refused. */
export const KNOWN_FIELDS: ReadonlySet<string> = new Set(
  `apiVersion kind metadata openapi namePrefix nameSuffix namespace commonLabels labels commonAnnotations
  patchesStrategicMerge patchesJson6902 patches images imageTags replacements replicas vars sortOptions resources
  components crds bases configMapGenerator secretGenerator helmGlobals helmCharts helmChartInflationGenerator
  generatorOptions configurations generators transformers validators buildMetadata`
    .toLowerCase()
    .split(/\s+/),
);

export function folded(key: string): string {
  return key.toUpperCase().toLowerCase();
}

/** Every spelling of a field that is set. */
export function fields(map: Value, name: string): Value[] {
  return map.entries.filter(([key, value]) => folded(key) === folded(name) && value.isSet).map(([, value]) => value);
}

export function field(map: Value, name: string): Value {
  return fields(map, name).at(-1) ?? map.get(name);
}

export function listed(map: Value, name: string): Value[] {
  return fields(map, name).flatMap(({ items }) => items);
}

/** Some entries are either a file's name or its content. After its `#`, a URL may have line breaks too. */
export function isInline({ string = '' }: Value): boolean {
  return /^\s*\{|\n/.test(string) && !/^https?:/i.test(string);
}

/** The names that `helmChartInflationGenerator`, which came before `helmCharts`, has for the fields of a chart. */
const OLDER_NAMES: Readonly<Record<string, string>> = {
  name: 'chartName',
  version: 'chartVersion',
  repo: 'chartRepoUrl',
  namespace: 'releaseNamespace',
  valuesFile: 'values',
  valuesInline: 'valuesLocal',
};

export function chartField(chart: Value, name: string): Value {
  return field(chart, field(chart, 'chartName').isSet ? (OLDER_NAMES[name] ?? name) : name);
}

/** The built-in generator that `helmCharts` is short for. */
export function isChartGenerator(config: Value): boolean {
  return config.get('apiVersion').string === 'builtin' && config.get('kind').string === 'HelmChartInflationGenerator';
}
