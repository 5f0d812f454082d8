// Turns the outcomes of all rules on an image into its status and objections.
import type { Mode } from '../findings/finding';
import type { RuleResult } from './evaluate';
import type { FailedOutcome, UnknownOutcome } from './outcome';
import type { MatchedRule } from './requirement';
import type { ImageSigner, ImageStatus, ImageVerdict, Objection } from './result';

const STRICTEST_FIRST: readonly Mode[] = ['enforce', 'assumed', 'audit'];

export function addedDigest({ label, mode, source }: MatchedRule): Objection {
  const message = `${label} adds the digest at admission, so the cluster's copy will differ from this file. Pin the image to deploy exactly what was verified.`;
  return { rule: 'image-digest', mode, note: true, message, source };
}

export function verdictOf(results: readonly RuleResult[]): ImageVerdict {
  const ordered = results.toSorted((a, b) => STRICTEST_FIRST.indexOf(a.mode) - STRICTEST_FIRST.indexOf(b.mode));
  const signers = distinct(results.flatMap(({ outcome }) => (outcome.result === 'pass' ? outcome.signers : [])));
  const objections = distinct(ordered.flatMap(objectionOf));
  const outcomes = ordered.map(({ outcome }) => outcome);
  const against =
    outcomes.find(({ result }) => result === 'fail') ?? outcomes.find(({ result }) => result === 'unknown');
  const common = { signers, objections, attestationTypes: [] };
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

function objectionOf({ matchedRule, mode, outcome }: RuleResult): Objection[] {
  if (outcome.result === 'pass') return [];
  if (outcome.result === 'unknown') {
    const { field, file, why = '' } = outcome.unknown ?? {};
    const source =
      matchedRule && field
        ? { file: file ?? matchedRule.source.file, span: field.focus, message: why }
        : matchedRule?.source;
    const message = matchedRule ? `${matchedRule.label} could not be checked. ${outcome.message}` : outcome.message;
    return [{ rule: 'image-unverifiable', mode, note: true, message, source }];
  }
  const { reason, field } = outcome;
  const rule =
    reason === 'attestation' ? 'image-attestation' : reason === 'digest-required' ? 'image-digest' : 'image-signature';
  const verb = mode === 'audit' ? 'reports' : 'refuses';
  const message = matchedRule ? `${matchedRule.label} ${verb} this image. ${outcome.message}` : outcome.message;
  const source = matchedRule && field ? { ...matchedRule.source, span: field.focus } : matchedRule?.source;
  return [{ rule, mode, note: false, message, source }];
}

function namesOf(signers: readonly ImageSigner[]): string {
  const names = signers.map(({ key, subject }) => subject ?? (key ? `the key ${key}` : 'a certificate'));
  return [...new Set(names)].join(' and ') || 'a signer that Podmit cannot name';
}

function firstSentence(message: string): string {
  return message.split(/(?<=\.) (?=[A-Z])/)[0] ?? message;
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
