// Whether an image meets a requirement, and how outcomes combine.
import type { Unknown } from '../kubernetes/tristate';
import type { UnknownReason } from '../registry/errors';
import type { Statement } from '../signatures/model';
import type { Value } from '../yaml/value';
import type { ImageSigner, RejectedReason, UnnamedSigner } from './result';

export interface PassedOutcome {
  readonly result: 'pass';
  readonly signers: readonly ImageSigner[];
  readonly statements: readonly Statement[];
  readonly unnamed?: readonly UnnamedSigner[];
}

export interface FailedOutcome {
  readonly result: 'fail';
  readonly reason: RejectedReason | 'unsigned';
  /** Whole sentences: what is wrong, then what to do. */
  readonly message: string;
  /** The line of the policy that it fails, where that says more than the rule's own. */
  readonly field?: Value;
  readonly attesters?: readonly ImageSigner[];
  readonly unnamed?: readonly UnnamedSigner[];
}

export interface UnknownOutcome {
  readonly result: 'unknown';
  readonly reason: UnknownReason;
  readonly message: string;
  readonly unknown?: Unknown;
}

export type Outcome = PassedOutcome | FailedOutcome | UnknownOutcome;

export function pass(signers: readonly ImageSigner[] = [], statements: readonly Statement[] = []): PassedOutcome {
  return { result: 'pass', signers, statements };
}

export function fail(reason: FailedOutcome['reason'], message: string): FailedOutcome {
  return { result: 'fail', reason, message };
}

export function unknownOutcome(reason: UnknownReason, message: string): UnknownOutcome {
  return { result: 'unknown', reason, message: sentence(message) };
}

export function unsupported(unknown: Unknown): UnknownOutcome {
  return { ...unknownOutcome('unsupported', `Podmit cannot judge this image: ${unknown.why}`), unknown };
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** The closest miss first, since it says the most about what to mend. */
const CLOSENESS: readonly FailedOutcome['reason'][] = [
  'policy-error',
  'attestation',
  'format',
  'annotations',
  'not-logged',
  'other-digest',
  'bad-signature',
  'other-signer',
  'digest-required',
  'unsigned',
];

export function closest(failures: readonly FailedOutcome[]): FailedOutcome | undefined {
  return failures.toSorted((a, b) => CLOSENESS.indexOf(a.reason) - CLOSENESS.indexOf(b.reason))[0];
}

export function merge(passes: readonly PassedOutcome[]): PassedOutcome {
  return {
    result: 'pass',
    signers: passes.flatMap(({ signers }) => signers),
    statements: passes.flatMap(({ statements }) => statements),
    unnamed: passes.flatMap(({ unnamed }) => unnamed ?? []),
  };
}

/** Tries the items in turn until `count` of them pass, or too many have failed. An unknown matters only if it decides. */
export async function atLeast<T>(
  count: number,
  items: readonly T[],
  attempt: (item: T) => Outcome | Promise<Outcome>,
): Promise<Outcome> {
  const passes: PassedOutcome[] = [];
  const failures: FailedOutcome[] = [];
  const unknowns: UnknownOutcome[] = [];
  for (const item of items) {
    if (passes.length >= count || items.length - failures.length < count) break;
    const outcome = await attempt(item);
    if (outcome.result === 'pass') passes.push(outcome);
    else if (outcome.result === 'fail') failures.push(outcome);
    else unknowns.push(outcome);
  }
  if (passes.length >= count) return merge(passes);
  const undecided = items.length - failures.length >= count ? unknowns[0] : undefined;
  return undecided ?? closest(failures) ?? fail('other-signer', `It needs ${count} signers but names ${items.length}.`);
}
