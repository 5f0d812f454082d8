// What Flux Operator makes of a FluxInstance's `sync`: a source, and the Kustomization that is the cluster's root.
import path from 'node:path';
import { instanceIn } from '../../kubernetes/declaration';
import type { DataMap } from '../../yaml/node';
import type { Value } from '../../yaml/value';
import { renderingOfFile } from '../derived';
import type { DerivedFile } from '../derived-map';
import { overlayWith } from '../kustomize/controller';
import { below, itemsBelow, type Origin } from '../origin';
import { type PlanContext, textAt } from '../references';
import { type Renderable, withoutFiles } from '../target';

const SYNC_KIND = /^\s*kind\W+(?:Kustomization|GitRepository|OCIRepository|Bucket)\b/m;

export function planInstance(declaration: Origin, context: PlanContext): Promise<Renderable> {
  const { sources, definedAt } = context;
  const spec = { ...declaration, value: instanceIn(declaration.resource) ?? declaration.value.get('spec') };
  const sync = below(spec, 'sync');
  const namespace = textAt(declaration.value, 'spec', 'targetNamespace') ?? context.namespace ?? 'flux-system';
  const folder = path.join(sources.root, 'podmit-instance');
  const derived: DerivedFile = {
    file: path.join(folder, 'podmit-sync.yaml'),
    text: resourcesOfSync(sync.value, namespace)
      .map((resource) => `---\n${JSON.stringify(resource)}\n`)
      .join(''),
    rendering: declaration.rendering,
    form: 'data',
    fieldOf: ([top, key]) => (top === 'spec' && key !== undefined ? below(sync, key) : sync),
    // Other fields have no counterpart in `sync`, so no change is passed on.
    respell: () => undefined,
  };
  // Most patches are for Flux's own Deployments. One without a target would fail here for want of its resource.
  const patches = itemsBelow(spec, 'kustomize', 'patches').filter(
    ({ value }) => value.get('target').isSet || SYNC_KIND.test(textAt(value, 'patch') ?? ''),
  );
  if (patches.length === 0) return Promise.resolve(withoutFiles((inner) => renderingOfFile(derived, inner)));
  const generated = { resources: [derived.file], outputs: [derived] };
  const overlay = overlayWith(folder, { origin: spec, definedAt, patches }, sources, generated);
  return Promise.resolve(withoutFiles((inner) => overlay.render(inner)));
}

function resourcesOfSync(sync: Value, namespace: string): DataMap[] {
  const [kind = 'GitRepository', name = namespace, url = '', ref = '', folder = ''] = [
    'kind',
    'name',
    'url',
    'ref',
    'path',
  ].map((key) => textAt(sync, key));
  const specs: Readonly<Record<string, DataMap>> = {
    GitRepository: { url, ref: { name: ref || 'refs/heads/main' } },
    OCIRepository: { url, ref: { tag: ref } },
    Bucket: { endpoint: url, bucketName: ref },
  };
  const metadata = { name, namespace };
  return [
    { apiVersion: 'source.toolkit.fluxcd.io/v1', kind, metadata, spec: specs[kind] ?? {} },
    {
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata,
      spec: { interval: '10m0s', path: folder, prune: true, sourceRef: { kind, name } },
    },
  ];
}
