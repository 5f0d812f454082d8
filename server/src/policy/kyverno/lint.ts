// Findings on a policy itself.
import { regExpTest } from '../../expressions/regexp';
import { toFinding, type Finding } from '../../findings/finding';
import { SENDER } from '../../kubernetes/admission-request';
import { isPolicy, type Resource } from '../../kubernetes/resource';
import { isUnknown, orUnknown, Unknown } from '../../kubernetes/tristate';
import { policyAuditBlocks } from '../../rules/policy-audit-blocks';
import { policyInvalid } from '../../rules/policy-invalid';
import { policyUnsupported } from '../../rules/policy-unsupported';
import { formatPath } from '../../yaml/value';
import { lintClusterPolicy } from './cluster-policy/lint';
import { filtersOf, senderFields } from './cluster-policy/match';
import { tooLarge } from './fields';
import { checkExpression, lintImagePolicy } from './image-policy/lint';
import { InvalidPolicy, PolicyReader, Templated, type Languages } from './reader';
import type { PolicyResources } from './resources';
import type { LintResult } from './webhook';

export function lint(resource: Resource, project: PolicyResources): Finding[] {
  const { kind, document } = resource;
  if (!isPolicy(resource) || document.problem) return [];
  const excess = tooLarge(resource);
  if (excess) return findingsOf(excess);
  const unknowns = new Map<string, Unknown>();
  const reader = new PolicyReader(project, textOnly(resource), (unknown) => {
    unknowns.set(`${unknown.field?.focus.start} ${unknown.why}`, unknown);
  });
  const linter =
    kind === 'PolicyException'
      ? lintException
      : kind.endsWith('ImageValidatingPolicy')
        ? lintImagePolicy
        : lintClusterPolicy;
  const { fragment, audit } = linter(resource, reader);
  const findings = [...[...unknowns.values()].flatMap(findingsOf), ...(audit ? auditBlocks(audit) : [])];
  return [...notInForce(resource), ...findings.filter(({ missing }) => !(missing && (fragment || document.templated)))];
}

/** The project's policies are read as they are written, so one that must be rendered first is not among them. */
function notInForce({ kind, value, document: { templated, text } }: Resource): Finding[] {
  const concernsImages = kind.endsWith('ImageValidatingPolicy') || text.includes('verifyImages');
  if (!templated || !text.includes('{{') || !concernsImages) return [];
  const message =
    'This policy is a template, so no image is judged by it. Render it to a file, and list that under policies in .podmit.yaml.';
  return [toFinding(policyUnsupported.id, { mode: 'note', field: value.get('kind'), message, proposals: [] })];
}

function lintException({ value }: Resource, reader: PolicyReader): LintResult {
  for (const field of filtersOf(value.get('spec', 'match')).flatMap(senderFields))
    reader.report(new Unknown(SENDER, field));
  return { fragment: true };
}

/** Lints the literal parts. Variables are resolved only when there is an image to verify. */
function textOnly({ value }: Resource): Languages {
  return {
    expand(text) {
      if (text.includes('{{')) throw new Templated('it has variables');
      return text;
    },
    compute(expression, reader) {
      checkExpression(expression, value.get('spec'), reader);
      throw new Templated('it is an expression');
    },
    regExp(pattern, field) {
      const test = orUnknown(() => regExpTest(pattern));
      if (isUnknown(test)) throw new InvalidPolicy(test.why, field);
      return test;
    },
  };
}

function findingsOf(unknown: Unknown): Finding[] {
  const { field, why } = unknown;
  if (!field || unknown instanceof Templated) return [];
  if (unknown instanceof InvalidPolicy) {
    const { missing = field.isUnset, mode = 'enforce', proposals = [] } = unknown.finding;
    return [
      toFinding(policyInvalid.id, {
        mode,
        field,
        missing,
        proposals,
        message: `Kyverno cannot use this policy: ${why}.`,
      }),
    ];
  }
  const message = `This is not evaluated, because ${why}. An image whose verdict depends on it is unknown.`;
  return [toFinding(policyUnsupported.id, { mode: 'note', field, message, proposals: [] })];
}

function auditBlocks({ action, failurePolicy }: NonNullable<LintResult['audit']>): Finding[] {
  const { isUnset, string, path } = failurePolicy;
  if (!isUnset && string !== 'Fail') return [];
  const field = isUnset ? action : failurePolicy;
  const message = `This policy only audits, but its failurePolicy is Fail${isUnset ? ' by default' : ''}, so pods are refused whenever Kyverno cannot reach the registry in time. Set ${formatPath(path)}: Ignore.`;
  const changes = [{ op: 'set', path, value: 'Ignore' } as const];
  const proposals = [
    { title: 'Set failurePolicy: Ignore (pods are admitted unchecked during an outage)', changes, safe: false },
  ];
  return [
    toFinding(policyAuditBlocks.id, { mode: 'audit', field, message, missing: isUnset || action.isUnset, proposals }),
  ];
}
