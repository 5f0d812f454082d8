// The chart that a source of an Application takes from a chart repository or a registry.
import path from 'node:path';
import semver from 'semver';
import type { Value } from '../../yaml/value';
import { namesIn } from '../listing';
import { textAt } from '../references';
import type { RemoteChart } from '../remote/remote';
import type { Sources } from '../sources';

/** An `oci://` address is that of the chart itself, whatever `chart` says, and its revision may be any tag. */
export function remoteChartOf(source: Value): RemoteChart {
  const url = textAt(source, 'repoURL') ?? '';
  const version = textAt(source, 'targetRevision')?.replace(/^HEAD$/, '') ?? '';
  const isWhole = url.startsWith('oci://');
  const address = isWhole ? url : `${url.includes('://') ? '' : 'oci://'}${url}/${textAt(source, 'chart')}`;
  const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(address) ?? [];
  const isRange = semver.validRange(version.replaceAll(',', ' ').replaceAll('!=', ''), { loose: true }) !== null;
  return { type: 'chart', repository, name, version, ...(isWhole && !isRange && { isTag: true }) };
}

/** Whether a fetched artifact is one that Helm has pushed, which has just the chart's folder. */
export function isChartArchive(root: string, sources: Sources): boolean {
  const [only, another] = sources.isFetched(root) ? namesIn(root, sources) : [];
  return only !== undefined && another === undefined && sources.isFile(path.join(root, only, 'Chart.yaml'));
}
