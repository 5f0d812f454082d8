// The policy layer's entry point.
import { compareTexts } from '../expressions/measures';
import type { Finding } from '../findings/finding';
import type { Rewrite } from '../images/requirement';
import type { ImageRules } from '../images/verifier';
import type { Applied } from '../kubernetes/admission-request';
import type { ImageUse } from '../kubernetes/image-use';
import { isPolicy } from '../kubernetes/policy-kinds';
import type { Resource } from '../kubernetes/resource';
import type { Unknown } from '../kubernetes/tristate';
import type { Workload } from '../kubernetes/workload';
import { groupBy, isDefined, uniqueBy } from '../util/collections';
import { weakMemo } from '../util/memo';
import type { Value } from '../yaml/value';
import { admit } from './admission';
import { guardingConfigMaps } from './config-map-keys';
import { tooLarge } from './fields';
import { foreignMutation, whyForeign } from './foreign';
import { Judgement } from './judgement';
import { compilePodRules } from './kyverno/cluster-policy/pod-rules';
import { compileImagePolicies } from './kyverno/compile';
import { compileValidatingPolicy } from './kyverno/validating-policy';
import { auditBlocks, lint } from './lint';
import type { PodRule } from './pod-rule';
import type { PolicyResources } from './resources';
import { labelOf, lineOf, type PolicySource, type ProjectResource } from './source';
import { compileAdmissionPolicy } from './vap';

export interface PolicyName {
  readonly kind: string;
  readonly name: string;
  readonly file: string;
}

/** Every policy that is in force, compiled. */
export interface PolicySet extends ImageRules {
  /** The policies that verify images, for the summary. */
  readonly inForce: readonly PolicyName[];
  /** Those that validate or mutate. */
  readonly forPods: readonly PolicyName[];
  /** Those for pods that are of a kind which Podmit does not evaluate. */
  readonly unevaluated: readonly PolicyName[];
  /** Whether a policy finds images in this kind, which then cannot be skipped. */
  extractsFrom(kind: string): boolean;
  /** The images that a policy's extractors find in the resource. */
  extractImages(resource: Resource): readonly Value[];
  /** Nothing if no policy validates or mutates. */
  judge(workload: Workload, applied: Applied): Judgement | undefined;
  /** What is wrong with a resource that is itself a policy. `inChart` says that it is a template which gets rendered. */
  lint(resource: Resource, inChart?: boolean): readonly Finding[];
  /** Just the `policy-audit-blocks` findings of `lint`, for a policy that is in no checked file. */
  auditBlocks(policy: ProjectResource): readonly Finding[];
}

/** What is compiled from a policy's fields is kept with them, and so outlasts an edit to another policy. */
const remembering = weakMemo((resource: Resource): Resource => ({ ...resource, value: resource.value.remembering() }));

/** `resources` are policies of any kind, with their bindings and exceptions. */
export function compilePolicies(resources: readonly ProjectResource[], project: PolicyResources): PolicySet {
  const found = resources
    .filter(({ resource }) => isPolicy(resource))
    .map((one) => ({ ...one, resource: remembering(one.resource) }));
  const readable = found.filter(({ resource }) => !tooLarge(resource));
  const ofKind = (kind: string): ProjectResource[] => readable.filter(({ resource }) => resource.kind === kind);
  const exceptions = ofKind('PolicyException');
  const bindings = ofKind('ValidatingAdmissionPolicyBinding');
  const seenBy = ({ resource }: ProjectResource): PolicyResources =>
    guardingConfigMaps(project, [resource, ...exceptions.map((exception) => exception.resource)]);
  const sources = found.map((one) => ({ project: seenBy(one), exceptions, ...one }));

  const policies = compileImagePolicies(sources);
  const compiled = sources
    .toSorted((a, b) => compareTexts(a.resource.name, b.resource.name))
    .map((source) => ({ source, rules: podRulesOf(source, bindings) }))
    .filter(({ rules }) => rules.length > 0);
  const stages = groupBy(
    compiled.flatMap(({ rules }) => rules),
    ({ stage }) => stage,
  );
  const rules = [...(stages.get('mutate') ?? []), ...(stages.get('validate') ?? [])];
  const foreign = readable.filter(({ resource }) => whyForeign(resource));
  const foreignMutations = foreign.map(({ resource }) => foreignMutation(resource)).filter(isDefined);

  const judge = (workload: Workload, applied: Applied, only = rules): Judgement | undefined => {
    if (only.length + foreignMutations.length === 0) return undefined;
    // What a patch spells out is judged too. The judgement drops what is only missing from it.
    const { templated, problem } = workload.resource.document;
    const whole = { ...workload, complete: !templated && !problem };
    return new Judgement(workload, admit(only, { ...applied, workload: whole }), foreignMutations);
  };
  const mutating = stages.get('mutate');
  const renamed: Rewrite = (use) => use.workload && mutatedImage(use, judge(use.workload, use, mutating));

  return {
    inForce: policies.map(nameOf),
    forPods: compiled.map(({ source }) => nameOf(source)),
    unevaluated: foreign.map(nameOf),
    matchers: policies.map(({ match }) => match),
    rewrites: [...policies.map(({ rewrite }) => rewrite).filter(isDefined), ...(mutating ? [renamed] : [])],
    extractsFrom: (kind) => policies.some(({ extractsFrom }) => extractsFrom(kind)),
    extractImages(resource) {
      const values = policies.flatMap(({ extractImages }) => extractImages(resource));
      return uniqueBy(values, (value) => JSON.stringify(value.path));
    },
    judge,
    lint: (resource, inChart) => lint(resource, project, inChart),
    auditBlocks: ({ resource }) => auditBlocks(resource, project),
  };
}

function podRulesOf(source: PolicySource, bindings: readonly ProjectResource[]): PodRule[] {
  const { kind, group } = source.resource;
  const excess = tooLarge(source.resource);
  if (excess) return [unreadableRule(source, excess)];
  if (kind === 'ValidatingAdmissionPolicy') return compileAdmissionPolicy(source, bindings);
  if (/^(?:Namespaced)?ValidatingPolicy$/.test(kind)) return compileValidatingPolicy(source);
  return group === 'kyverno.io' ? compilePodRules(source) : [];
}

/** A policy that cannot be read might refuse any pod. */
function unreadableRule(source: PolicySource, unknown: Unknown): PodRule {
  const { resource } = source;
  const label = labelOf(resource);
  const run = (): never => {
    throw unknown;
  };
  return {
    id: { kind: resource.kind, name: resource.name },
    stage: 'validate',
    label,
    source: lineOf(source, resource.value.get('kind'), label),
    match: () => ({ mode: 'assumed', run }),
  };
}

/** The image of a container after the mutations, if they change it. */
function mutatedImage({ container, text }: ImageUse, judgement: Judgement | undefined): string | Unknown | undefined {
  if (!container || !judgement) return undefined;
  const image = judgement.mutatedPod?.containers.find(({ name }) => name === container.name)?.value.get('image').string;
  if (image !== undefined && image !== text) return image;
  return judgement.whyImageMayChange();
}

function nameOf({ file, resource: { kind, name } }: ProjectResource): PolicyName {
  return { kind, name, file };
}
