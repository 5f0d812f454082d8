// The policy layer's entry point.
import { compareTexts } from '../expressions/measures';
import type { Finding } from '../findings/finding';
import { unsupported } from '../images/outcome';
import { type MatchedRule, type Rewrite, settled } from '../images/requirement';
import { type ImageRules, refusalsOf } from '../images/without-look-up';
import { type Applied, type Plugin, sendThrough } from '../kubernetes/admission-request';
import type { ImageUse } from '../kubernetes/image-use';
import { type EngineName, isPolicy, POLICY_KINDS, type PolicyKinds, policyKindsOf } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { Unknown } from '../kubernetes/tristate';
import type { Workload } from '../kubernetes/workload';
import { groupBy, uniqueBy } from '../util/collections';
import { lazy, weakMemo } from '../util/memo';
import type { Value } from '../yaml/value';
import { guardingConfigMaps } from './config-map-keys';
import { handlerOf, type KindHandler } from './engine';
import { loadHandlers } from './engines';
import { tooLarge } from './fields';
import type { RegoProgram } from './gatekeeper/rego/program';
import { auditBlocks, lint, type LintOptions } from './lint';
import { type Mistaken, mistakesAmong, unlessDisabled } from './mistakes';
import { type MutationPlugin, mutationPlugin, mutationsOf, type Order } from './mutation-order';
import { PolicyReport } from './report';
import type { PolicyResources } from './resources';
import { PolicyRun } from './run';
import { type CompiledPolicy, nameRule, type PolicySource, type ProjectResource } from './source';

export interface PolicyName {
  readonly kind: string;
  readonly name: string;
  readonly file: string;
}

/** The policies' part in the admission of one workload. */
export interface PolicyPlugins extends MutationPlugin {
  readonly validate: Plugin;
  /** For when all its requests have been through. */
  readonly report: () => PolicyReport;
}

/** Every policy that is in force, compiled. */
export interface PolicySet extends ImageRules {
  /** The policies that verify images, for the summary. */
  readonly inForce: readonly PolicyName[];
  /** Those that validate or mutate. */
  readonly forPods: readonly PolicyName[];
  /** Those for pods that are of a kind which Podmit does not evaluate. */
  readonly unevaluated: readonly PolicyName[];
  /** The Rego that its templates need compiled. Until the set is made again with that, their results are unknown. */
  readonly regoPrograms: readonly RegoProgram[];
  /** Those with a mistake of their own. */
  readonly mistaken: readonly (PolicyName & Pick<Mistaken, 'why' | 'isDisabled'>)[];
  /** What the policies have against an image by its name alone. Each finding still lacks its place. */
  refusalsOf(use: ImageUse): readonly Finding[];
  /** Names the exceptions that spare the image a rule. */
  exceptionsFor(use: ImageUse): readonly string[];
  /** Whether a policy finds images in this kind, which then cannot be skipped. */
  extractsFrom(kind: string): boolean;
  /** The images that a policy's extractors find in the resource. */
  extractImages(resource: Resource): readonly Value[];
  /** Nothing if no policy validates or mutates. A pass that depends on one of the `placeholders` is unknown. */
  pluginsFor(
    workload: Workload,
    applied: Applied,
    placeholders?: readonly Value[],
    order?: Order,
  ): PolicyPlugins | undefined;
  /** What is wrong with a resource that is itself a policy. */
  lint(resource: Resource, options?: LintOptions): readonly Finding[];
  /** Just the `policy-audit-blocks` findings of `lint`, for a policy that is in no checked file. */
  auditBlocks(policy: ProjectResource): readonly Finding[];
}

/** The code of some engines. */
export interface PolicyCode {
  readonly engines: readonly EngineName[];
  /** `resources` are policies of those engines, with their bindings and exceptions. */
  readonly compile: (resources: readonly ProjectResource[], project: PolicyResources) => PolicySet;
}

export async function loadPolicyCode(engines: readonly EngineName[]): Promise<PolicyCode> {
  const handlers = await loadHandlers(engines);
  return { engines, compile: (resources, project) => compilePolicies(resources, project, handlers) };
}

/** What is compiled from a policy's fields is kept with them, and so outlasts an edit to another policy. */
const remembering = weakMemo((resource: Resource): Resource => ({ ...resource, value: resource.value.remembering() }));

function compilePolicies(
  resources: readonly ProjectResource[],
  project: PolicyResources,
  handlers: readonly KindHandler[],
): PolicySet {
  const found = resources
    .filter(({ resource }) => isPolicy(resource))
    .map((one) => ({ ...one, resource: remembering(one.resource) }));
  const mistakes = mistakesAmong(found, handlers, project);
  const refused = found.filter((one) => mistakes.get(one)?.isDisabled);
  const readable = found.filter((one) => !tooLarge(one.resource) && !mistakes.get(one)?.isDisabled);
  const byKinds = groupBy(readable, ({ resource }) => policyKindsOf(resource));
  const others = (kinds: PolicyKinds): readonly ProjectResource[] => byKinds.get(kinds) ?? [];
  const exceptions = [POLICY_KINDS.exception, POLICY_KINDS.celException]
    .flatMap(others)
    .map(({ resource }) => resource);
  const compiled = found.map((one) => {
    const source = { ...one, others, refused, project: guardingConfigMaps(project, [one.resource, ...exceptions]) };
    return { name: nameOf(one), ...unlessDisabled(compile(source, handlers), mistakes.get(one)) };
  });

  const images = compiled.flatMap((policy) => policy.images ?? []);
  const forPods = compiled
    .filter(({ podRules }) => podRules?.length)
    .sort((a, b) => compareTexts(a.name.name, b.name.name));
  const stages = groupBy(
    forPods.flatMap(({ podRules = [] }) => podRules),
    ({ stage }) => stage,
  );
  const mutations = mutationsOf(forPods.map(({ podRules = [] }) => podRules));

  const pluginsFor: PolicySet['pluginsFor'] = (workload, { namespace }, placeholders = [], order = {}) => {
    if (stages.size === 0) return undefined;
    const newRun = (): PolicyRun => new PolicyRun(workload, namespace === undefined, placeholders);
    const run = newRun();
    const validate: Plugin = (request) =>
      (stages.get('validate') ?? []).reduce((current, rule) => run.apply(rule, current), request);
    return { ...mutationPlugin(mutations, order, run, newRun), validate, report: lazy(() => new PolicyReport(run)) };
  };
  const renamed: Rewrite = (use) => mutatedImage(use, use.workload && pluginsFor(use.workload, use));
  const rewrites = [...images.flatMap(({ rewrite }) => rewrite ?? []), ...(stages.has('mutate') ? [renamed] : [])];
  const byName = images.flatMap(({ match, refusesByName }) => (refusesByName ? match : []));

  return {
    inForce: compiled.filter((policy) => policy.images).map(({ name }) => name),
    forPods: forPods.map(({ name }) => name),
    unevaluated: compiled.filter((policy) => policy.isUnevaluated).map(({ name }) => name),
    regoPrograms: compiled.flatMap(({ regoProgram }) => regoProgram ?? []),
    mistaken: Array.from(mistakes.values(), ({ policy, why, isDisabled }) => ({ ...nameOf(policy), why, isDisabled })),
    matchers: images.map(
      ({ match }) =>
        (subject) =>
          match(subject).filter(({ excusedBy }) => !excusedBy),
    ),
    exceptionsFor(use) {
      const image = exceptions.length > 0 && use.reference;
      const matched = image ? images.flatMap(({ match }) => match({ ...use, image })) : [];
      return matched.flatMap(({ excusedBy = [] }) => excusedBy);
    },
    rewrites,
    refusalsOf: (use) => refusalsOf(use, { matchers: byName, rewrites }, project.ignoredImages ?? []),
    extractsFrom: (kind) => images.some(({ extractsFrom }) => extractsFrom?.(kind)),
    extractImages(resource) {
      const values = images.flatMap(({ extractImages }) => extractImages?.(resource) ?? []);
      return uniqueBy(values, (value) => JSON.stringify(value.path));
    },
    pluginsFor,
    lint(resource, options) {
      const handler = handlerOf(resource, handlers);
      return handler ? lint(resource, handler, project, options) : [];
    },
    auditBlocks({ resource }) {
      const handler = handlerOf(resource, handlers);
      return handler ? auditBlocks(resource, handler, project) : [];
    },
  };
}

function compile(source: PolicySource, handlers: readonly KindHandler[]): CompiledPolicy {
  const { resource } = source;
  const handler = handlerOf(resource, handlers);
  if (!handler) throw new Error(`The engine for ${resource.kind} is not loaded.`);
  const excess = tooLarge(resource);
  if (!excess) return handler.compile?.(source) ?? {};

  // A policy that cannot be read might refuse any pod, and one of Kyverno's or Sigstore's any image.
  const names = nameRule(source, resource.value.get('kind'));
  const run = (): never => {
    throw excess;
  };
  const forImages: MatchedRule = { ...names, mode: 'assumed', requirement: settled(unsupported(excess)) };
  return {
    podRules: [{ ...names, stage: 'validate', match: () => ({ mode: 'assumed', run }) }],
    images: /(?:kyverno\.io|sigstore\.dev)$/.test(resource.group ?? '') ? { match: () => [forImages] } : undefined,
  };
}

/** The image of a container after the mutations, if they change it. */
function mutatedImage(use: ImageUse, plugins: PolicyPlugins | undefined): string | Unknown | undefined {
  const { workload, container, text } = use;
  if (!workload || !container || !plugins) return undefined;
  sendThrough([plugins.mutate], workload, use);
  const report = plugins.report();
  const image = report.mutatedPod?.containers.find(({ name }) => name === container.name)?.value.get('image').string;
  if (image !== undefined && image !== text) return image;
  return report.whyImageMayChange();
}

function nameOf({ file, resource: { kind, name } }: ProjectResource): PolicyName {
  return { kind, name, file };
}
