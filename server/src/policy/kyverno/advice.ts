// Findings on a policy itself. This runs on every keystroke, so it loads neither expression language.
import { isPolicy, type Resource } from '../../kubernetes/resource';
import { policyAuditBlocks } from '../../rules/policy-audit-blocks';
import { policyInvalid } from '../../rules/policy-invalid';
import { policyUnsupported } from '../../rules/policy-unsupported';
import type { RuleViolation } from '../../rules/rule';
import { formatPath } from '../../yaml/value';
import { Doubt } from '../truth';
import { reviewClusterPolicy } from './cluster-policy/advice';
import { filtersOf, senderFields } from './cluster-policy/match';
import { tooLarge } from './fields';
import { checkExpression, reviewImagePolicy } from './image-policy/advice';
import type { Project } from './project';
import { Deferred, Mistake, Reader, type Languages } from './reader';
import { SENDER } from './request';
import type { Review } from './review';

/** What other dialects have and Go's does not: look-around and back-references. */
const NOT_IN_GO = /\(\?<?[=!]|\\[1-9](?!\d)/;

export function advise(resource: Resource, project: Project): RuleViolation[] {
  const { kind, document } = resource;
  if (!isPolicy(resource) || document.problem) return [];
  const excess = tooLarge(resource);
  if (excess) return violationOf(excess);
  const doubts = new Map<string, Doubt>();
  const reader = new Reader(project, textOnly(resource), (doubt) => {
    doubts.set(`${doubt.field?.focus.start} ${doubt.why}`, doubt);
  });
  const review =
    kind === 'PolicyException'
      ? reviewException
      : kind.endsWith('ImageValidatingPolicy')
        ? reviewImagePolicy
        : reviewClusterPolicy;
  const { fragment, audit } = review(resource, reader);
  const violations = [...[...doubts.values()].flatMap(violationOf), ...(audit ? auditBlocks(audit) : [])];
  return [
    ...notInForce(resource),
    ...violations.filter(({ missing }) => !(missing && (fragment || document.templated))),
  ];
}

/** The project's policies are read as they are written, so one that must be rendered first is not among them. */
function notInForce({ kind, value, document: { templated, text } }: Resource): RuleViolation[] {
  const concernsImages = kind.endsWith('ImageValidatingPolicy') || text.includes('verifyImages');
  if (!templated || !text.includes('{{') || !concernsImages) return [];
  const message =
    'This policy is a template, so no image is judged by it. Render it to a file, and list that under policies in .podmit.yaml.';
  return [{ rule: policyUnsupported, mode: 'note', field: value.get('kind'), message, fixes: [] }];
}

function reviewException({ value }: Resource, reader: Reader): Review {
  for (const field of filtersOf(value.get('spec', 'match')).flatMap(senderFields))
    reader.report(new Doubt(SENDER, field));
  return { fragment: true };
}

/** Reads what is written, and leaves the rest for when there is an image to judge. */
function textOnly({ value }: Resource): Languages {
  return {
    expand(text) {
      if (text.includes('{{')) throw new Deferred('it has variables');
      return text;
    },
    compute(expression, reader) {
      checkExpression(expression, value.get('spec'), reader);
      throw new Deferred('it is an expression');
    },
    regExp(pattern, field) {
      const [construct] = NOT_IN_GO.exec(pattern.replace(/\\[^1-9]|\[[^\]]*\]/g, '_')) ?? /^[*+?]/.exec(pattern) ?? [];
      if (construct) throw new Mistake(`Go does not accept the ${construct} in this regular expression`, field);
      return () => true;
    },
  };
}

function violationOf(doubt: Doubt): RuleViolation[] {
  const { field, why } = doubt;
  if (!field || doubt instanceof Deferred) return [];
  if (doubt instanceof Mistake) {
    const { missing = field.isUnset, mode = 'enforce', fixes = [] } = doubt.finding;
    return [{ rule: policyInvalid, mode, field, missing, fixes, message: `Kyverno cannot use this policy: ${why}.` }];
  }
  const message = `This is not evaluated, because ${why}. An image whose verdict depends on it is unknown.`;
  return [{ rule: policyUnsupported, mode: 'note', field, message, fixes: [] }];
}

function auditBlocks({ action, failurePolicy }: NonNullable<Review['audit']>): RuleViolation[] {
  const { isUnset, string, path } = failurePolicy;
  if (!isUnset && string !== 'Fail') return [];
  const field = isUnset ? action : failurePolicy;
  const message = `This policy only audits, but its failurePolicy is Fail${isUnset ? ' by default' : ''}, so pods are refused whenever Kyverno cannot reach the registry in time. Set ${formatPath(path)}: Ignore.`;
  const changes = [{ op: 'set', path, value: 'Ignore' } as const];
  const fixes = [
    { title: 'Set failurePolicy: Ignore (pods are admitted unchecked during an outage)', changes, safe: false },
  ];
  return [{ rule: policyAuditBlocks, mode: 'audit', field, message, missing: isUnset || action.isUnset, fixes }];
}
