// Whether an image meets a demand, and how outcomes combine.
import type { ImageSigner, RejectedReason, UnknownReason } from '../kubernetes/image-verdict';
import type { Statement } from '../signatures/model';
import type { Value } from '../yaml/value';
import type { Doubt } from './truth';

export interface Pass {
  readonly result: 'pass';
  readonly signers: readonly ImageSigner[];
  readonly statements: readonly Statement[];
}

export interface Failure {
  readonly result: 'fail';
  readonly reason: RejectedReason | 'unsigned';
  /** Whole sentences: what is wrong, then what to do. */
  readonly message: string;
  /** The line of the policy that it fails, where that says more than the claim's own. */
  readonly field?: Value;
}

export interface Unknown {
  readonly result: 'unknown';
  readonly reason: UnknownReason;
  readonly message: string;
  readonly doubt?: Doubt;
}

export type Outcome = Pass | Failure | Unknown;

export function pass(signers: readonly ImageSigner[] = [], statements: readonly Statement[] = []): Pass {
  return { result: 'pass', signers, statements };
}

export function fail(reason: Failure['reason'], message: string): Failure {
  return { result: 'fail', reason, message };
}

export function unknown(reason: UnknownReason, message: string): Unknown {
  return { result: 'unknown', reason, message: sentence(message) };
}

export function doubtful(doubt: Doubt): Unknown {
  return { ...unknown('unsupported', `Podmit cannot judge this image: ${doubt.why}`), doubt };
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** The closest miss first, since it says the most about what to mend. */
const CLOSENESS: readonly Failure['reason'][] = [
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

export function closest(failures: readonly Failure[]): Failure | undefined {
  return failures.toSorted((a, b) => CLOSENESS.indexOf(a.reason) - CLOSENESS.indexOf(b.reason))[0];
}

export function merge(passes: readonly Pass[]): Pass {
  return pass(
    passes.flatMap(({ signers }) => signers),
    passes.flatMap(({ statements }) => statements),
  );
}

/** Tries the items in turn until `count` of them pass, or too many have failed. An unknown matters only if it decides. */
export async function atLeast<T>(
  count: number,
  items: readonly T[],
  attempt: (item: T) => Outcome | Promise<Outcome>,
): Promise<Outcome> {
  const passes: Pass[] = [];
  const failures: Failure[] = [];
  const unknowns: Unknown[] = [];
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
