// The chart that a HelmRelease names.
import path from 'node:path';
import { isDefined } from '../../util/collections';
import type { ReleasePlan } from '../helm/release';
import { blaming, NotRendered } from '../not-rendered';
import { below, type Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import { chartInArtifact, folderOfSource, referenceOf, revisionOfArtifact, type SourceFolder } from './sources';

interface ChartPlan extends Pick<ReleasePlan, 'chart' | 'defaults' | 'mayLackValues'> {
  /** For a chart in a git repository or a bucket. */
  readonly source?: SourceFolder;
}

/** The chart of a HelmRelease with this `spec`. */
export async function chartOfRelease(spec: Origin, context: PlanContext): Promise<ChartPlan> {
  const reference = below(spec, 'chartRef');
  if (reference.value.isUnset) return chartOfTemplate(below(spec, 'chart', 'spec'), context);
  const kind = textAt(reference.value, 'kind');
  if (kind === 'ExternalArtifact') return { chart: await chartInArtifact(reference, context) };
  const source = await specOf(reference, context);
  if (kind === 'HelmChart')
    return chartOfTemplate(source, {
      ...context,
      namespace: textAt(reference.value, 'namespace') ?? context.namespace,
    });

  const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(textAt(source.value, 'url') ?? '') ?? [];
  const wanted = revisionOfArtifact(source.value);
  const version =
    'range' in wanted
      ? { version: wanted.range, tagFilter: wanted.tagFilter }
      : { version: wanted.revision, isTag: true };
  return { chart: { remote: { type: 'chart', repository, name, ...version }, namedAt: context.definedAt } };
}

/** `template` is the `chart.spec` of a HelmRelease, or the `spec` of a HelmChart. */
async function chartOfTemplate(template: Origin, context: PlanContext): Promise<ChartPlan> {
  const { definedAt } = context;
  const { value } = template;
  const name = textAt(value, 'chart');
  if (name === undefined)
    throw new NotRendered(
      'it names no chart',
      undefined,
      'If it is a patch, list it in a kustomization or delete it. Otherwise give it spec.chart or spec.chartRef.',
    );
  const valuesFiles = [textAt(value, 'valuesFile'), ...textsAt(value, 'valuesFiles')].filter(isDefined);
  // They replace the chart's defaults even if none of them is there.
  const defaults = valuesFiles.length > 0 ? valuesFiles : undefined;
  const mayLackValues = value.get('ignoreMissingValuesFiles').boolean === true;
  const reference = below(template, 'sourceRef');

  if (textAt(reference.value, 'kind') === 'HelmRepository') {
    const repository = textAt((await specOf(reference, context)).value, 'url') ?? '';
    const remote = { type: 'chart', repository, name, version: textAt(value, 'version') ?? '' } as const;
    return { chart: { remote, namedAt: definedAt }, defaults, mayLackValues };
  }
  const isPacked = /\.(?:tgz|tar\.gz)$/.test(name);
  const source = await folderOfSource(
    reference,
    isPacked ? path.posix.dirname(name) : name,
    below(template, 'chart'),
    context,
  );
  const { root, folder } = source;
  return {
    chart: isPacked ? { archive: path.join(folder, path.posix.basename(name)), namedAt: definedAt } : folder,
    // In a git repository, values files are named from its root.
    defaults: defaults?.map((file) => path.join(root, path.posix.join('/', file))),
    mayLackValues,
    source,
  };
}

/** Of the source that the reference names. */
function specOf(reference: Origin, context: PlanContext): Promise<Origin> {
  return blaming(below(reference, 'name'), async () => {
    const wanted = referenceOf(reference.value, context.namespace);
    const found = await context.find(wanted);
    if (found) return below(found, 'spec');
    const reason = `its source, ${wanted.kind} ${wanted.name}, is not in the project`;
    throw new NotRendered(reason, undefined, 'Correct the name, or add it to the repository.');
  });
}
