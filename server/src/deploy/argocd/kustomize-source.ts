// A source of an Application that is a kustomization.
import { CLUSTER_VERSION_PATTERN } from '../../kubernetes/standard';
import { mapAt } from '../../yaml/data';
import type { DataMap } from '../../yaml/node';
import { componentsOf, kustomizationIn, overlayWith } from '../kustomize/controller';
import { field } from '../kustomize/fields';
import { NotRendered } from '../not-rendered';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt, textsAt } from '../references';
import { type Renderable, withRender } from '../target';
import { expanderFor } from './build-environment';
import type { ApplicationInfo } from './helm-source';

/** Argo CD makes these changes with `kustomize edit`, and then builds. */
export function planKustomizeSource(
  folder: string,
  source: Origin,
  application: ApplicationInfo,
  { sources, definedAt }: PlanContext,
): Renderable {
  const manifest = kustomizationIn(folder, sources);
  if (!manifest) {
    const reason = `its path ${textAt(source.value, 'path') ?? '.'} has no kustomization`;
    throw new NotRendered(reason, undefined, 'Correct the path, or add one.').about(below(source, 'path'));
  }
  const kustomize = below(source, 'kustomize');
  const { value } = kustomize;
  const isOn = (option: string): boolean => value.get(option).boolean === true;
  const expand = expanderFor(source, application);
  const pairsOf = (key: string, expands: boolean): DataMap =>
    Object.fromEntries(
      value.get(key).entries.map(([name, { scalar = '' }]) => [name, expands ? expand(`${scalar}`) : `${scalar}`]),
    );
  const addedTo = (key: string, pairs: DataMap): DataMap | undefined =>
    Object.keys(pairs).length > 0
      ? { ...mapAt(field(sources.document(manifest).root, key).toData()), ...pairs }
      : undefined;

  const labels = pairsOf('commonLabels', true);
  const settings = {
    namespace: textAt(value, 'namespace'),
    namePrefix: textAt(value, 'namePrefix'),
    nameSuffix: textAt(value, 'nameSuffix'),
    ...(isOn('labelWithoutSelector')
      ? { labels: [{ pairs: labels, includeTemplates: isOn('labelIncludeTemplates') }] }
      : { commonLabels: addedTo('commonLabels', labels) }),
    commonAnnotations: addedTo('commonAnnotations', pairsOf('commonAnnotations', isOn('commonAnnotationsEnvsubst'))),
    replicas: value
      .get('replicas')
      .items.map((one) => ({ name: textAt(one, 'name') ?? '', count: Number(textAt(one, 'count') ?? 0) })),
    components: componentsOf(value, folder, isOn('ignoreMissingComponents'), sources),
  };
  const patches = itemsBelow(kustomize, 'patches');
  const images = itemsBelow(kustomize, 'images');
  const overlay = overlayWith(folder, { origin: kustomize, definedAt, settings, patches, images, expand }, sources);

  // These two are for the charts of the kustomization.
  const kubeVersion = CLUSTER_VERSION_PATTERN.exec(textAt(value, 'kubeVersion') ?? '')?.[0];
  const apiVersions = textsAt(value, 'apiVersions');
  return withRender(overlay, (context) => {
    const { clusterVersion, apiVersions: ofCluster = [] } = context.settings;
    const forCharts = { clusterVersion: kubeVersion ?? clusterVersion, apiVersions: [...ofCluster, ...apiVersions] };
    return overlay.render({ ...context, settings: { ...context.settings, ...forCharts } });
  });
}
