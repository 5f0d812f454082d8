// What the policies make of one workload, in terms of the text that the user wrote.
import { isDeepStrictEqual } from 'node:util';
import { compareTexts } from '../expressions/measures';
import { isReadOfWholeMap } from '../expressions/reads';
import { compareModes, type Finding, type Mode, OUTCOMES, toFinding } from '../findings/finding';
import { sentence } from '../images/outcome';
import { type AdmissionRequest, LEFT_TO_OPERATOR } from '../kubernetes/admission-request';
import { imageAt, type ImageUse } from '../kubernetes/image-use';
import { builtInLike } from '../kubernetes/kinds';
import { addedAt, type AddedPart, describeMade, writtenAt } from '../kubernetes/origins';
import { type Container, CONTAINER_LISTS, containerAt, containerOf, type Pod, toPod } from '../kubernetes/pod';
import { isPlaceholder } from '../kubernetes/resource';
import { Unknown } from '../kubernetes/tristate';
import { policyUnsupported } from '../rules/policy-unsupported';
import { policyViolation } from '../rules/policy-violation';
import type { PolicyDemand } from '../rules/rule';
import { groupBy, uniqueBy } from '../util/collections';
import { counted } from '../util/words';
import { asValue } from '../yaml/data';
import type { Data, DataMap } from '../yaml/node';
import { firstKeyOf, focusOfLack, nearestWritten, samePlaceIn } from '../yaml/paths';
import { formatPath, type Path, startsWith, type Value } from '../yaml/value';
import { type PolicyViolation, type PodRule, type RequiredStandard, type PolicyRuleId } from './pod-rule';
import { proposalsFor, settingName } from './proposals';
import { placeholderIn, type PolicyRun, type RuleResult } from './run';
import type { Writes } from './writes';

export interface PolicyResult extends PolicyRuleId {
  readonly result: 'fail' | 'unknown';
  readonly mode: Mode;
}

/** A rule has failed, unless there is a reason why that is unknown. */
type RuleVerdict = Pick<RuleResult, 'rule' | 'mode' | 'unknown'> & Pick<PolicyDemand, 'path'>;

/** A violation, with the place that it has in the written resource. */
interface PlacedViolation {
  readonly violation: PolicyViolation;
  readonly rule: PodRule;
  readonly mode: Mode;
  /** The field at fault, and its path in the request's object. */
  readonly field: Value;
  readonly path: Path;
  readonly missing: boolean;
  /** The container that the field is in, as the policy saw it. */
  readonly container?: Container;
  /** The rule that gave the field its value. */
  readonly mutator?: PodRule;
  /** Set if a controller or a built-in plugin put the field there. */
  readonly added?: AddedPart;
  /** Names the request's object, if that is a ReplicaSet or a claim that a controller makes. */
  readonly made?: string;
  /** The field of the resource that any path of the request's object stands for. */
  readonly written: (path: Path) => Value;
}

export class PolicyReport {
  readonly findings: readonly Finding[];
  readonly standards: readonly (RequiredStandard & RuleVerdict)[];
  private readonly recorded: RuleVerdict[] = [];
  /** The gravest of each rule for each container. */
  private readonly violations = new Map<string, PlacedViolation>();
  /** The mutations that may apply, and could not be evaluated. */
  private readonly possibleMutations: readonly Writes[];

  constructor(private readonly run: PolicyRun) {
    const { results } = run;
    const unsure = results.filter(({ rule, unknown }) => rule.stage === 'mutate' && unknown);
    this.possibleMutations = unsure.flatMap(({ rule }) => rule.writes ?? []);
    this.standards = uniqueBy(
      results
        .flatMap(({ podSecurity, rule, mode, unknown }) => (podSecurity ? { rule, mode, unknown, ...podSecurity } : []))
        .reverse(),
      ({ rule }) => rule,
    );
    for (const result of results.filter(({ podSecurity }) => !podSecurity)) this.take(result);
    this.findings = [...this.violations.values()].map(findingOf);
  }

  get exceptions(): string[] {
    return [...this.run.exceptions];
  }

  /** The pod once every mutation has been applied. Nothing if none has changed it. */
  get mutatedPod(): Pod | undefined {
    const last = this.run.mutations.at(-1);
    const row = builtInLike('Pod');
    return last && row && toPod(asValue(last.after).get('spec'), row, new Set());
  }

  /** The images of the containers that mutations add, which the cluster verifies like any other. */
  get addedImages(): ImageUse[] {
    const { mutatedPod } = this;
    const { workload } = this.run;
    const { pod, resource } = workload;
    const root = mutatedPod?.spec.parent;
    if (!pod || !root) return [];
    const added = mutatedPod.containers.filter(({ name }) => !pod.containers.some((own) => own.name === name));
    return added.flatMap((container) => {
      const image = container.value.get('image');
      const addedBy = this.mutatorOf(image, root)?.label ?? 'A mutation';
      const value = pod.spec.get('containers');
      return imageAt(image, resource).map((use) => ({ ...use, value, workload, container, addedBy }));
    });
  }

  /** The last rule that changed a field. `root` is what holds the `metadata` and `spec` of the field's pod. */
  mutatorOf(field: Value, root: Value): PodRule | undefined {
    const dataIn = (pod: DataMap): Data | undefined => samePlaceIn(asValue(pod), field, root).toData();
    return this.run.mutations.findLast(({ before, after }) => !isDeepStrictEqual(dataIn(before), dataIn(after)))?.rule;
  }

  /** Whether a mutation that Podmit cannot evaluate may supply this missing field. */
  maySupply(field: Value): boolean {
    const { path, parent } = field;
    return this.possibleMutations.some(
      (writes) => writes(path) || (parent?.step === 'capabilities' && writes(parent.path)),
    );
  }

  /** Set if a mutation that could not be evaluated patches images. */
  whyImageMayChange(): Unknown | undefined {
    const found = this.recorded.find(
      ({ rule, unknown }) => unknown && CONTAINER_LISTS.some((list) => rule.writes?.(['spec', list, 0, 'image'])),
    );
    return found && new Unknown(`${found.rule.label} may replace it, and ${found.unknown?.why}`);
  }

  record(verdict: RuleVerdict): void {
    this.recorded.push(verdict);
  }

  /** Each rule once, with its gravest result. */
  get results(): PolicyResult[] {
    const gravestFirst = this.recorded
      .map(resultOf)
      .sort((a, b) => compareTexts(a.result, b.result) || compareModes(a.mode, b.mode));
    return uniqueBy(gravestFirst, ({ kind, name, rule }) => `${kind} ${name} ${rule}`);
  }

  /** The validations in mode `enforce` that ask for more of an operator's pod than its resource shows. */
  get demands(): PolicyDemand[] {
    const open = this.recorded.filter((one) => one.rule.stage === 'validate' && isLeftToOperator(one));
    return uniqueBy(open, ({ rule }) => rule).map(({ rule: { label, source }, path }) => ({ label, source, path }));
  }

  /** One note for each reason that a rule which could refuse the pod has no result. */
  get notes(): Finding[] {
    const { value, complete, pod } = this.run.workload;
    // A patch or a template is no pod yet, and is named as checked only in part.
    if (!complete && pod?.standard) return [];
    const failed = new Set(this.findings.map(({ cause }) => cause));
    const open = this.recorded.filter(
      (one) => one.unknown && one.mode !== 'audit' && !failed.has(one.rule.label) && !isLeftToOperator(one),
    );
    return [...groupBy(open, ({ unknown }) => unknown?.why)].map(([why, same]) => {
      const [{ rule, mode }] = same;
      const others = new Set(same.map((one) => one.rule.label)).size - 1;
      const who = others > 0 ? `${rule.label} and ${counted(others, 'other rule')}` : rule.label;
      const message = `${who} could not be checked, because ${why}.`;
      const note = toFinding(policyUnsupported.id, {
        field: value,
        span: firstKeyOf(value),
        mode: 'note',
        message,
        related: rule.source,
        proposals: [],
      });
      return { ...note, mode, cause: why };
    });
  }

  private take(result: RuleResult): void {
    if (result.unknown) return this.record(result);
    for (const violation of result.violations) {
      if (result.request.outline) {
        // The operator may add what is missing.
        this.record({ ...result, unknown: new Unknown(LEFT_TO_OPERATOR), path: pathOf(violation) });
        continue;
      }
      const placed = this.place(violation, result);
      const { field, missing, mode } = placed;
      if (missing && !this.run.workload.complete) {
        this.record({ ...result, unknown: new Unknown('a patch or a template may add to the resource') });
      } else if (isPlaceholder(field)) {
        this.record({ ...result, unknown: placeholderIn(field) });
      } else {
        this.record({ rule: result.rule, mode });
        this.add(placed);
      }
    }
  }

  /** A controller and its Pod fail alike, and one finding is enough for each container. */
  private add(placed: PlacedViolation): void {
    const key = `${placed.rule.label} ${containerOf(placed.field.path)?.join()}`;
    const known = this.violations.get(key);
    if (!known || compareModes(placed.mode, known.mode) < 0) this.violations.set(key, placed);
  }

  private place(violation: PolicyViolation, { rule, request, mode: ruleMode }: RuleResult): PlacedViolation {
    const object = request.object();
    const written = (at: Path): Value => writtenAt(request, at);
    const path = pathOf(violation);
    const field = written(path);
    const mutator = this.mutatorAt(path, request);
    const missing = violation.isLack === true || (field.isUnset && !mutator);
    const mode = ruleMode === 'enforce' && missing && this.maySupply(field) ? 'assumed' : ruleMode;
    const container = containerAt(object, path);
    const added = missing && field.isUnset ? addedAt(request, path) : undefined;
    return {
      violation,
      rule,
      mode,
      field,
      path,
      missing,
      container,
      mutator,
      added,
      made: describeMade(request),
      written,
    };
  }

  private mutatorAt(path: Path, { object, template }: AdmissionRequest): PodRule | undefined {
    if (this.run.mutations.length === 0) return undefined;
    if (!template || path.length <= template.length + 1 || !startsWith(path, template)) return undefined;
    const root = asValue(object());
    return this.mutatorOf(root.get(...path), root.get(...template));
  }
}

function isLeftToOperator({ mode, unknown }: RuleVerdict): boolean {
  return mode === 'enforce' && unknown?.why === LEFT_TO_OPERATOR;
}

/** Of a map that is missing, the setting in it that the pattern asks for says more. */
function pathOf({ path = [], unmet }: PolicyViolation): Path {
  return path.concat(unmet?.[0]?.settings?.[0]?.path ?? []);
}

function findingOf(placed: PlacedViolation): Finding {
  const { violation, rule, mode, field, path, missing, mutator, added, written } = placed;
  const { unmet = [], isAboutTag, isOneOfSeveral } = violation;
  // The underline of a missing field is on its parent, and does not show which field is meant.
  const sought = path.slice(containerOf(path)?.length);
  const isOneField = sought.length > 0 && !isReadOfWholeMap(path) && !isOneOfSeveral;
  const lack = missing && field.isUnset && isOneField && !added ? ` The rule looks for ${formatPath(sought)}.` : '';
  // An item that is added to a list has no line that a setting could go on.
  const proposals = mutator || typeof added?.path.at(-1) === 'number' ? [] : proposalsFor(unmet, written, mode);
  const finding = toFinding(policyViolation.id, {
    field,
    span: field.isUnset || path.length === 0 ? focusOfLack(nearestWritten(field)) : field.focus,
    message: messageOf(placed),
    missing,
    mode,
    related: rule.source,
    explanation: {
      outcome: `${rule.label} ${OUTCOMES[mode]}.${lack}`,
      policy: rule.id.name,
      hasProposal: proposals.length > 0,
    },
    proposals,
  });
  return Object.assign(finding, { cause: rule.label, fromPolicy: true, isAboutTag });
}

/** The policy's own words, with the container and its image. In a chart's values, the place shows neither. */
function messageOf({ violation, rule, field, path, container, mutator, added, made }: PlacedViolation): string {
  const setting = settingName(isReadOfWholeMap(path) ? (field.parent ?? field) : field);
  const own = sentence(violation.message.replace(/\s+/g, ' ').trim() || `${rule.label} is not met at ${setting}`);
  const image = container?.value.get('image').string;
  const parts = [
    made && `${made}:`,
    container && `${container.label}:`,
    own,
    mutator && `${mutator.label} makes it so.`,
    added &&
      `${added.by} adds ${formatPath(added.path.slice(containerOf(added.path)?.length))}${added.name ? ` (${added.name})` : ''}.`,
    image && `Its image is ${image}.`,
  ];
  return parts.filter(Boolean).join(' ');
}

function resultOf({ rule: { id }, mode, unknown }: RuleVerdict): PolicyResult {
  return { kind: id.kind, name: id.name, rule: id.rule, mode, result: unknown ? 'unknown' : 'fail' };
}
