// The chart that a HelmRelease names.
import path from 'node:path';
import { isDefined } from '../../util/collections';
import type { Value } from '../../yaml/value';
import type { ReleasePlan } from '../helm/release';
import { NotRendered } from '../not-rendered';
import { type PlanContext, textAt, textsAt } from '../references';
import { chartInArtifact, folderOfSource, referenceOf, required } from './sources';

type ChartPlan = Pick<ReleasePlan, 'chart' | 'defaults' | 'mayLackValues'>;

/** The chart of a HelmRelease with this `spec`. */
export async function chartOfRelease(spec: Value, context: PlanContext): Promise<ChartPlan> {
  if (spec.get('chartRef').isUnset) return chartOfTemplate(spec.get('chart', 'spec'), context);
  const reference = referenceOf(spec.get('chartRef'), context.namespace);
  if (reference.kind === 'ExternalArtifact') return { chart: await chartInArtifact(spec.get('chartRef'), context) };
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
async function chartOfTemplate(template: Value, context: PlanContext): Promise<ChartPlan> {
  const { definedAt } = context;
  const name = textAt(template, 'chart');
  if (name === undefined) throw new NotRendered('it names no chart', undefined, 'Give it spec.chart or spec.chartRef.');
  const valuesFiles = [textAt(template, 'valuesFile'), ...textsAt(template, 'valuesFiles')].filter(isDefined);
  // They replace the chart's defaults even if none of them is there.
  const defaults = valuesFiles.length > 0 ? valuesFiles : undefined;
  const mayLackValues = template.get('ignoreMissingValuesFiles').boolean === true;
  const reference = referenceOf(template.get('sourceRef'), context.namespace);

  if (reference.kind === 'HelmRepository') {
    const repository = textAt(await required(reference, context), 'url') ?? '';
    const remote = { type: 'chart', repository, name, version: textAt(template, 'version') ?? '' } as const;
    return { chart: { remote, namedAt: definedAt }, defaults, mayLackValues };
  }
  const isPacked = /\.(?:tgz|tar\.gz)$/.test(name);
  const { root, folder } = await folderOfSource(
    template.get('sourceRef'),
    isPacked ? path.posix.dirname(name) : name,
    context,
  );
  return {
    chart: isPacked ? { archive: path.join(folder, path.posix.basename(name)), namedAt: definedAt } : folder,
    // In a git repository, values files are named from its root.
    defaults: defaults?.map((file) => path.join(root, path.posix.join('/', file))),
    mayLackValues,
  };
}
