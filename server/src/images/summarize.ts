// Turns the outcomes of all rules on an image into its status and findings.
import { compareModes, findingAt, identify, type Finding, type Mode } from '../findings/finding';
import { imageAttestation, imageDigest, imageSignature, imageUnverifiable } from '../rules/images';
import { uniqueBy } from '../util/collections';
import { type FailedOutcome, type Outcome, type UnknownOutcome, unsupported } from './outcome';
import type { MatchedRule } from './requirement';
import type { FailedRule, ImageSigner, ImageStatus, ImageVerdict } from './result';

export const UNPLACED = { start: 0, end: 0 };

/** One answer about an image. Without a rule, it is the search for any signature of an image that nothing covers. */
export interface ImageRuleResult {
  readonly matchedRule?: MatchedRule;
  readonly mode: Mode;
  readonly outcome: Outcome;
}

/** If it is unknown whether the rule applies, a failure becomes `unknown`. A pass stays a pass. */
export function resultOf(matchedRule: MatchedRule, outcome: Outcome): ImageRuleResult {
  const { mode, unknown } = matchedRule;
  if (!unknown || outcome.result !== 'fail') return { matchedRule, mode, outcome };
  const { message, ...unsure } = unsupported(unknown);
  return { matchedRule, mode, outcome: { ...unsure, message: `${message} If the policy applies: ${outcome.message}` } };
}

export function addedDigest({ label, mode, source }: MatchedRule): Finding {
  const message = `${label} adds the digest at admission, so the cluster's copy will differ from this file. Pin the image to deploy exactly what was verified.`;
  return { ...findingAt(imageDigest.id, 'note', UNPLACED, message), mode, related: source, cause: label };
}

export function verdictOf(results: readonly ImageRuleResult[]): ImageVerdict {
  const ordered = results.toSorted((a, b) => compareModes(a.mode, b.mode));
  const allSigners = results.flatMap(({ outcome }) => (outcome.result === 'pass' ? outcome.signers : []));
  const signers = uniqueBy(allSigners, (signer) => JSON.stringify(signer));
  const findings = uniqueBy(ordered.flatMap(findingsOf), identify);
  const outcomes = ordered.map(({ outcome }) => outcome);
  const against =
    outcomes.find(({ result }) => result === 'fail') ?? outcomes.find(({ result }) => result === 'unknown');
  const unnamed = outcomes.flatMap((outcome) => (outcome.result === 'unknown' ? [] : (outcome.unnamed ?? [])));
  const attesters = against?.result === 'fail' ? against.attesters : undefined;
  const failedRules = ordered.flatMap(failedRuleOf);
  const common = { signers, unnamed, attesters, failedRules, findings, attestationTypes: [] };
  if (against && against.result !== 'pass')
    return { ...common, ...statusOf(against), detail: firstSentence(against.message) };
  return results.every(({ matchedRule }) => matchedRule)
    ? { ...common, status: 'verified', detail: `Signed by ${namesOf(signers)}.` }
    : {
        ...common,
        status: 'signed',
        detail: `Signed by ${namesOf(signers)}, but no trust rule or policy says whom to trust.`,
      };
}

function statusOf(outcome: FailedOutcome | UnknownOutcome): ImageStatus {
  if (outcome.result === 'unknown') return { status: 'unknown', reason: outcome.reason };
  return outcome.reason === 'unsigned' ? { status: 'unsigned' } : { status: 'rejected', reason: outcome.reason };
}

function failedRuleOf({ matchedRule, mode, outcome }: ImageRuleResult): FailedRule[] {
  if (!matchedRule || outcome.result !== 'fail') return [];
  const { label, source, isTrustRule } = matchedRule;
  return [{ label, source, mode, reason: outcome.reason, isTrustRule }];
}

function findingsOf({ matchedRule, mode, outcome }: ImageRuleResult): Finding[] {
  if (outcome.result === 'pass') return [];
  const cause = `${matchedRule?.label ?? ''} ${outcome.reason}`;
  if (outcome.result === 'unknown') {
    const { field, file, why = '' } = outcome.unknown ?? {};
    const source =
      matchedRule && field && !matchedRule.isRendered
        ? { file: file ?? matchedRule.source.file, span: field.focus, message: why }
        : matchedRule?.source;
    const message = matchedRule ? `${matchedRule.label} could not be checked. ${outcome.message}` : outcome.message;
    return [{ ...findingAt(imageUnverifiable.id, 'note', UNPLACED, message), mode, related: source, cause }];
  }
  const { reason, field } = outcome;
  const rule =
    reason === 'attestation' ? imageAttestation : reason === 'digest-required' ? imageDigest : imageSignature;
  const verb = mode === 'audit' ? 'reports' : 'refuses';
  const message = matchedRule ? `${matchedRule.label} ${verb} this image. ${outcome.message}` : outcome.message;
  const source =
    matchedRule && field && !matchedRule.isRendered
      ? { ...matchedRule.source, span: field.focus }
      : matchedRule?.source;
  return [{ ...findingAt(rule.id, mode, UNPLACED, message), related: source, cause }];
}

function namesOf(signers: readonly ImageSigner[]): string {
  const names = signers.map(({ key, subject }) => subject ?? (key ? `the key ${key}` : 'a certificate'));
  return [...new Set(names)].join(' and ') || 'a signer that Podmit cannot name';
}

function firstSentence(message: string): string {
  return message.split(/(?<=\.) (?=[A-Z])/)[0] ?? message;
}
