// The few functions that every policy case goes through.
import type { RelatedLocation } from '../../server/src/findings/finding';
import type { ImageVerdict } from '../../server/src/images/result';
import type { ImagesConfig } from '../../server/src/images/trust';
import { ImageVerifier, type LookupSettings } from '../../server/src/images/verifier';
import { toNamespace } from '../../server/src/kubernetes/namespace';
import { POLICY_KINDS } from '../../server/src/kubernetes/policy-kinds';
import { resourcesOf } from '../../server/src/kubernetes/resource';
import { loadPolicyCode } from '../../server/src/policy';
import { createInspector } from '../../server/src/signatures/inspector';
import { groupBy } from '../../server/src/util/collections';
import { readDocuments } from '../../server/src/yaml/document';
import { analysed, textOf, type Source } from './engine';
import { folder, read } from './folder';
import { podOf } from './policy-builders';
import { trustedRoot } from './policy-images';
import type { PushedImage } from './registry';

export const POLICY_FILE = '/project/policy.yaml';

export interface Terms extends Partial<LookupSettings> {
  images?: Partial<ImagesConfig>;
}

/** An image in a plain Pod, or the resource that names one. */
type Deployed = PushedImage | string | object;

const inspector = createInspector({ cacheDir: folder() });

const code = await loadPolicyCode([...new Set(Object.values(POLICY_KINDS).map(({ engine }) => engine))]);

const resourcesIn = (project: Source) => readDocuments(textOf(project)).flatMap(resourcesOf);

/** Compiles a project that is one file of policies, Namespaces, Secrets and ConfigMaps. */
export function compiled(project: Source, images?: Terms['images']) {
  const all = resourcesIn(project);
  const { trustedRoot: root } = { trustedRoot, ...images };
  return code.compile(
    all.map((resource) => ({ file: POLICY_FILE, resource })),
    {
      trustedRoot: root && read(root),
      keys: images?.keys,
      find: (kind, name) =>
        all.filter((resource) => resource.kind === kind && resource.name === (name ?? resource.name)),
    },
  );
}

/** One for each image of the resource, with init containers first. */
export function verdicts(project: Source, deployed: Deployed, { images, ...options }: Terms = {}) {
  const policies = compiled(project, images);
  const image = typeof deployed === 'string' ? deployed : (deployed as Partial<PushedImage>).reference;
  const defined = resourcesIn(project).flatMap((resource) => toNamespace(resource) ?? []);
  const namespaces = groupBy(defined, ({ name }) => name);
  const verifier = new ImageVerifier({ trust: [], ignore: [], trustedRoot, ...images }, policies);
  const found = analysed(image ? podOf(image) : deployed, { policies, namespaces }).images;
  return Promise.all(
    found.map(({ use }) => verifier.verify(use, { inspector, network: 'when-stale', timeoutMs: 20_000, ...options })),
  );
}

export const verdict = async (...args: Parameters<typeof verdicts>) => (await verdicts(...args))[0]!;

export const statusOf = (found?: ImageVerdict) => [found?.status, found?.reason].filter(Boolean).join(' ');

/** Such as `verified` or `rejected other-signer`. */
export const status = async (...args: Parameters<typeof verdicts>) => statusOf(await verdict(...args));

/** How the project treats an unsigned image: the mode in which it objects, `unknown`, or `not covered`. */
export async function treatment(project: Source, deployed: Deployed) {
  const { status, findings } = await verdict(project, deployed, { images: { uncovered: 'ignore' } });
  return status === 'skipped' ? 'not covered' : status === 'unknown' ? status : findings[0]?.mode;
}

/** The text that a finding links to. */
export const linked = (project: Source, source?: RelatedLocation) =>
  source && textOf(project).slice(source.span.start, source.span.end);
