// The one model that every kind of policy for pods compiles to.
import { takeLastRead } from '../expressions/reads';
import type { Mode, RelatedLocation } from '../findings/finding';
import type { AdmissionRequest } from '../kubernetes/admission-request';
import type { Pod } from '../kubernetes/pod';
import type { Standard } from '../kubernetes/standard';
import type { ExpressionFailure, Unknown } from '../kubernetes/tristate';
import type { PodSecurityViolation } from '../rules/rule';
import type { DataMap, Scalar } from '../yaml/node';
import type { Path } from '../yaml/value';
import type { Writes } from './writes';

/** A rule of a Kyverno policy, or a whole policy of a kind that has no rules. */
export interface PodRule {
  readonly id: PolicyRuleId;
  readonly stage: 'mutate' | 'validate';
  /** Starts a sentence: `ClusterPolicy "house", rule "read-only"`. */
  readonly label: string;
  readonly source: RelatedLocation;
  /** Set for a mutation. */
  readonly writes?: Writes;
  /** Who runs a mutation. The API server is first, then Gatekeeper, and then the other webhooks, which have none. */
  readonly phase?: 'api-server' | 'gatekeeper';
  /** A mutation that runs once more if another changes the object after it. */
  readonly isReinvoked?: boolean;
  /** Nothing if it certainly does not match the request. */
  match(request: AdmissionRequest): RuleMatch | undefined;
}

export interface PolicyRuleId {
  readonly kind: string;
  readonly name: string;
  readonly rule?: string;
}

export interface RuleMatch {
  /** Set when the rule may not apply at all. */
  readonly unknown?: Unknown;
  readonly mode: Mode;
  /** Takes the request that was matched, or another of its kind. */
  readonly run: RuleRun;
}

/** Throws an `Unknown` when there is no answer. */
export type RuleRun = (request: AdmissionRequest) => RuleOutcome;

/** An empty one says that the rule has nothing against the request. */
export interface RuleOutcome {
  readonly violations?: readonly PolicyViolation[];
  /** The object as a mutation leaves it. */
  readonly mutated?: DataMap;
  readonly podSecurity?: RequiredStandard;
  /** Names the exceptions that spare the request all or part of the rule. */
  readonly excusedBy?: readonly string[];
}

/** Why a rule refuses a request. Its paths are in the request's object. */
export interface PolicyViolation {
  /** The policy's own. It may be empty. */
  readonly message: string;
  readonly path?: Path;
  /** The path is only what an expression read last, so it may be in another container than the one at fault. */
  readonly isGuess?: boolean;
  /** No field that is there causes it, so something is missing at or below the path. */
  readonly isLack?: boolean;
  /** The expression tried other keys of the same map first, so the path is not what it needs. */
  readonly isOneOfSeveral?: boolean;
  /** The path leads to an image, and the rule would pass it with another tag. */
  readonly isAboutTag?: boolean;
  /** Where a pattern is not met. The first is at `path`. */
  readonly unmet?: readonly PatternViolation[];
}

export interface PatternViolation {
  readonly path: Path;
  /** The pattern allows no such field. */
  readonly isForbidden?: boolean;
  /** All that must be set for the pattern to be met there. Absent unless it spells out every value. */
  readonly settings?: readonly SpelledSetting[];
}

/** A value that a pattern spells out. */
export interface SpelledSetting {
  /** From the place of the violation. */
  readonly path: Path;
  readonly value: Scalar;
  /** The field is a list, which must hold the value. */
  readonly isItem: boolean;
}

/** A rule that holds pods to a Pod Security Standard, which the engine's own checks decide. */
export interface RequiredStandard {
  readonly standard: Standard;
  readonly excuses: (violation: PodSecurityViolation, pod: Pod) => boolean;
}

/** The cluster would meet the same error. A policy that fails open then admits the request. */
export function outcomeOfError({ why }: ExpressionFailure, failsClosed: boolean, path = takeLastRead()): RuleOutcome {
  return failsClosed ? { violations: [{ message: `The policy gives an error, as ${why}`, path, isGuess: true }] } : {};
}
