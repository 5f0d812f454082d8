// The chart that a HelmRelease names.
import path from 'node:path';
import { isDefined } from '../../util/collections';
import type { Value } from '../../yaml/value';
import type { ReleasePlan } from '../helm/release';
import { NotRendered } from '../not-rendered';
import { type PlanContext, textAt, textsAt } from '../references';
import { folderOfArtifact, folderOfSource, referenceOf, required } from './sources';

/** The chart of a HelmRelease with this `spec`. */
export async function chartOfRelease(
  spec: Value,
  context: PlanContext,
): Promise<Pick<ReleasePlan, 'chart' | 'defaults'>> {
  if (spec.get('chartRef').isUnset) return chartOfTemplate(spec.get('chart', 'spec'), context);
  const reference = referenceOf(spec.get('chartRef'), context.namespace);
  if (reference.kind === 'ExternalArtifact') return { chart: (await folderOfArtifact(reference, '.', context)).folder };
  const source = await required(reference, context);
  if (reference.kind === 'HelmChart') return chartOfTemplate(source, { ...context, namespace: reference.namespace });

  const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(textAt(source, 'url') ?? '') ?? [];
  const [digest, range, tag = 'latest'] = ['digest', 'semver', 'tag'].map((key) => textAt(source, 'ref', key));
  const version =
    digest === undefined && range
      ? { version: range, tagFilter: textAt(source, 'ref', 'semverFilter') }
      : { version: digest ?? tag, isTag: true };
  return { chart: { remote: { type: 'chart', repository, name, ...version }, namedAt: context.definedAt } };
}

/** `template` is the `chart.spec` of a HelmRelease, or the `spec` of a HelmChart. */
async function chartOfTemplate(
  template: Value,
  context: PlanContext,
): Promise<Pick<ReleasePlan, 'chart' | 'defaults'>> {
  const { sources, definedAt } = context;
  const name = textAt(template, 'chart');
  if (name === undefined) throw new NotRendered('it names no chart', undefined, 'Give it spec.chart or spec.chartRef.');
  const valuesFiles = [...textsAt(template, 'valuesFiles'), textAt(template, 'valuesFile')].filter(isDefined);
  const reference = referenceOf(template.get('sourceRef'), context.namespace);

  if (reference.kind === 'HelmRepository') {
    const repository = textAt(await required(reference, context), 'url') ?? '';
    const remote = { type: 'chart', repository, name, version: textAt(template, 'version') ?? '' } as const;
    return { chart: { remote, namedAt: definedAt }, defaults: valuesFiles.length > 0 ? valuesFiles : undefined };
  }
  // In a git repository, values files are named from its root.
  const { root, folder } = await folderOfSource(template.get('sourceRef'), name, context);
  const mayLack = template.get('ignoreMissingValuesFiles').boolean === true;
  const files = valuesFiles.map((file) => path.join(root, file)).filter((file) => !mayLack || sources.isFile(file));
  return { chart: folder, defaults: files.length > 0 ? files.map((file) => path.relative(folder, file)) : undefined };
}
