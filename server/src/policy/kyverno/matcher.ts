// Which requests a Kyverno rule is for, whatever its kind of policy and whether it judges pods or images.
import { asAssumed, type Mode } from '../../findings/finding';
import { fail, unsupported } from '../../images/outcome';
import { type ImageSubject, type MatchedRule, type Requirement, settled } from '../../images/requirement';
import {
  type AdmissionRequest,
  assumingDefault,
  inNamespace,
  podRequestAfter,
  requestAfter,
  requestFor,
} from '../../kubernetes/admission-request';
import { type ImageReference, parseImageReference } from '../../kubernetes/image-reference';
import { CONTROLLERS, KINDS, rowOf } from '../../kubernetes/kinds';
import { CONTAINER_LISTS } from '../../kubernetes/pod';
import { isNamespacedPolicy } from '../../kubernetes/policy-kinds';
import { all, isUnknown, type Tristate, Unknown, unknownIn } from '../../kubernetes/tristate';
import { getOrCompute } from '../../util/collections';
import { reread } from '../../yaml/document';
import type { Path, Value } from '../../yaml/value';
import type { PodRule, RuleMatch, RuleRun } from '../pod-rule';
import { runLimited, SAMPLE_IMAGE } from '../runaway';
import { nameRule, type PolicySource } from '../source';
import { installationOf } from './installation';

/** How a rule chooses its requests. A policy of a kind that has no rules is one rule. */
export interface KyvernoRule {
  readonly source: PolicySource;
  readonly name?: string;
  /** What a finding links to. */
  readonly line: Value;
  readonly selects: (request: AdmissionRequest) => Tristate;
  readonly modeFor: (request: AdmissionRequest) => Mode;
  /** Kyverno copies a rule for Pods to their controllers. This gives the same object for each request of a kind. */
  readonly copyFor: (kind: string) => RuleCopy | undefined;
}

interface RuleCopy {
  readonly name?: string;
}

/** Whether the rule or its copy is for the request. A copy selects a controller by the Pod that it makes. */
function selects(rule: KyvernoRule, request: AdmissionRequest, copy: RuleCopy | undefined): Tristate {
  const isReceived = installationOf(rule.source.project).receives(request, copy !== undefined);
  if (!isReceived) return false;
  const selected = rule.selects(copy ? podRequestAfter(request) : request);
  if (!selected) return false;
  const { kind, namespace, document, value } = rule.source.resource;
  return all([
    selected,
    // A policy with no namespace is applied together with the resources beside it.
    !isNamespacedPolicy(kind) || !namespace || inNamespace(request, [namespace], value.get('metadata', 'namespace')),
    !(document.templated || document.problem) || new Unknown('the policy is a template, or is not valid YAML'),
    isReceived,
  ]);
}

/** `compile` makes the rule, or its copy for a pod template at that path, when that is first run. */
export function toPodRule(
  rule: KyvernoRule,
  stage: PodRule['stage'],
  compile: (template: Path, name?: string) => RuleRun,
): PodRule {
  const runs = new Map<string, RuleRun>();
  return {
    ...nameRule(rule.source, rule.line, rule.name),
    stage,
    match(request): RuleMatch | undefined {
      const { kind, template = [] } = request;
      const copy = template.length > 0 ? rule.copyFor(kind) : undefined;
      const applies = selects(rule, request, copy);
      if (!applies) return undefined;
      const key = copy ? `${kind} ${template.join()}` : '';
      const run = getOrCompute(runs, key, () => compile(copy ? template : [], (copy ?? rule).name));
      return { unknown: unknownIn(applies), mode: rule.modeFor(request), run };
    },
  };
}

/**
 * The same fields for a controller whose pod template is at the path. Kyverno makes them by replacing the text that
 * `reads` matches. An expression that reaches a field in another way, such as `object.?spec`, still reads the controller.
 */
export function forTemplate(value: Value, template: Path, reads: RegExp): Value {
  if (template.length === 0) return value;
  const text = JSON.stringify(value.toData() ?? {});
  const rewritten = text.replace(reads, `$&${template.join('.')}.`);
  return rewritten === text ? value : reread(rewritten, 0).root.remembering();
}

/** An image in one request that a rule selects. */
export interface ImageTarget {
  readonly subject: ImageSubject;
  /** The rule's name, or that of its copy. */
  readonly name?: string;
  readonly request: AdmissionRequest;
  /** What the rule reads. A copy reads the pod template as a Pod. */
  readonly seen: AdmissionRequest;
  /** The list of containers that the image is in, if Kyverno looks there without an extractor. */
  readonly list?: string;
  /** The rule is being tried on a sample, and is to take its image as covered. */
  readonly isSample: boolean;
}

export type ImageTerms = Omit<MatchedRule, 'label' | 'source' | 'mode'>;

/** For a rule that does not apply. Nothing unless exceptions are the reason. */
export function excused(excusedBy: readonly string[] = []): ImageTerms | undefined {
  return excusedBy.length > 0 ? { excusedBy } : undefined;
}

/** What a rule asks of an image. Nothing if it does not apply after all. */
type ImageCheck = (target: ImageTarget) => ImageTerms | undefined;

export type ImageRule = (subject: ImageSubject) => MatchedRule | undefined;

/** `extracts` says whether the rule's extractors find the image in its resource. It gives nothing if there are none. */
export function toImageRule(
  rule: KyvernoRule,
  check: ImageCheck,
  extracts: (subject: ImageSubject) => boolean | undefined = () => true,
): ImageRule {
  return (subject) => {
    const { resource, container } = subject;
    const list = CONTAINER_LISTS.find((one) => one === container?.value.parent?.step) ?? 'containers';
    const isBuiltIn = container !== undefined && ['Pod', ...CONTROLLERS].includes(resource.kind);
    // Kyverno finds the image of a volume only through an extractor.
    const isVolume = subject.value.path.at(-4) === 'volumes';
    const makesPods = resource.kind !== 'Pod' && !isVolume && (container ?? rowOf(resource, KINDS)) !== undefined;
    const own = requestFor(subject);
    const job = resource.kind === 'CronJob' && isBuiltIn ? requestAfter(own) : undefined;
    const matchIn = (request: AdmissionRequest, copy?: RuleCopy): MatchedRule[] =>
      matchImage(rule, check, copy, { subject, request, list: request !== own || isBuiltIn ? list : undefined });
    const matchCopyIn = (request: AdmissionRequest): MatchedRule[] => {
      const copy = rule.copyFor(request.kind);
      return copy ? matchIn(request, copy) : [];
    };
    const matched = [
      ...((extracts(subject) ?? isBuiltIn) ? matchIn(own) : []),
      ...(makesPods ? matchIn(podRequestAfter(own)) : []),
      ...(isBuiltIn ? matchCopyIn(own) : []),
      ...(job ? [...matchIn(job), ...matchCopyIn(job)] : []),
    ];
    const inForce = matched.filter(({ excusedBy }) => !excusedBy);
    return inForce.find(({ unknown }) => !unknown) ?? inForce[0] ?? matched[0];
  };
}

const SAMPLE = { text: SAMPLE_IMAGE, image: parseImageReference(SAMPLE_IMAGE) as ImageReference, workload: undefined };

function matchImage(
  rule: KyvernoRule,
  check: ImageCheck,
  copy: RuleCopy | undefined,
  { subject, request, list }: Pick<ImageTarget, 'subject' | 'request' | 'list'>,
): MatchedRule[] {
  const selected = selects(rule, request, copy);
  if (!selected) return [];
  const { name } = copy ?? rule;
  const { result } = runLimited(copy ?? rule, request, (given, isSample) => {
    const where = isSample ? { subject: { ...subject, ...SAMPLE }, list: 'containers' } : { subject, list };
    return check({ ...where, name, request: given, seen: copy ? podRequestAfter(given) : given, isSample });
  });
  if (!result) return [];
  const terms = isUnknown(result) ? { unknown: result, requirement: settled(unsupported(result)) } : result;
  const { label, source } = nameRule(rule.source, rule.line, name);
  const isRendered = rule.source.locate !== undefined;
  const unknown = unknownIn(selected) ?? terms.unknown;
  return [{ ...terms, label, source, isRendered, mode: rule.modeFor(request), unknown }];
}

/** A rule that holds in `default` is made as an assumption. Otherwise one that merely excludes kube-system could never fail. */
export function matchAssumingDefault(rule: ImageRule, subject: ImageSubject): MatchedRule[] {
  const matched = rule(subject);
  const assumed = matched?.unknown && !subject.namespace ? rule(assumingDefault(subject)) : undefined;
  if (!assumed || assumed.unknown || assumed.excusedBy) return matched ? [matched] : [];
  return [{ ...assumed, mode: asAssumed(assumed.mode), label: `${assumed.label} (assuming the namespace default)` }];
}

/** As Kyverno matches an image: with no `library/`, and with no tag once there is a digest. */
export function spell({ registry, path, tag = 'latest', digest }: ImageReference): string {
  return `${registry}/${path}${digest ? `@${digest}` : `:${tag}`}`;
}

/** An error in a rule's conditions refuses every image that the rule covers, however well it is signed. */
export function refusalFor(why: string): Requirement {
  return settled(fail('policy-error', `Its conditions give an error, as ${why}. Give the expression a default.`));
}
