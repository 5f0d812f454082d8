import type { Mode } from '../findings/finding';
import type { Rule, Violation } from '../rules/rule';
import type { Span } from '../yaml/span';
import { severityOf, type Finding } from './report';

/** A finding with no fix. */
export function plainFinding(rule: string, mode: Mode | 'note', span: Span, message: string): Finding {
  return {
    rule,
    severity: severityOf(mode),
    mode: mode === 'note' ? 'audit' : mode,
    message,
    span,
    via: [],
    fixes: [],
  };
}

/** `mode` is the rule's usual one. */
export function toFinding({ id }: Rule, violation: Violation, mode: Mode): Finding {
  const { field, span = field.focus, message, missing, fixes } = violation;
  return Object.assign(plainFinding(id, violation.mode ?? mode, span, message), { field, missing, fixes });
}

export function inFileOrder(findings: readonly Finding[]): Finding[] {
  return findings.toSorted((a, b) => a.span.start - b.span.start);
}
