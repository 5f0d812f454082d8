// Findings on a policy itself.
import { regExpTest } from '../expressions/regexp';
import { toFinding, type Finding } from '../findings/finding';
import type { Resource } from '../kubernetes/resource';
import { isUnknown, orUnknown, type Unknown } from '../kubernetes/tristate';
import { policyAuditBlocks } from '../rules/policy-audit-blocks';
import { policyInvalid } from '../rules/policy-invalid';
import { policyUnsupported } from '../rules/policy-unsupported';
import { decision, set } from '../rules/proposals';
import { formatPath, type Value } from '../yaml/value';
import { engineOf } from './engines';
import { tooLarge } from './fields';
import { checkExpression } from './lint-cel';
import { type AuditFields, InvalidPolicy, type Languages, NeedsNewKyverno, PolicyReader, Templated } from './reader';
import type { PolicyResources } from './resources';

export function lint(resource: Resource, project: PolicyResources, inChart = false): Finding[] {
  const { document, value } = resource;
  const engine = engineOf(resource);
  if (!engine || document.problem) return [];
  const excess = tooLarge(resource);
  if (excess) return findingsOf(excess, resource);

  const unknowns = new Map<string, Unknown>();
  const reader = new PolicyReader(project, textOnly(resource), (unknown) => {
    unknowns.set(`${unknown.field?.focus.start} ${unknown.why}`, unknown);
  });
  const { fragment, unevaluated } = engine.lint?.(resource, reader) ?? {};
  if (unevaluated) {
    const message = `Podmit does not evaluate ${unevaluated}, so the cluster may refuse or change a pod that passes here.`;
    return [note(value.get('kind'), message)];
  }
  const audit = engine.audit?.(resource, reader);
  const reported = [...unknowns.values()].flatMap((unknown) => findingsOf(unknown, resource));
  const findings = [...reported, ...(audit ? auditFindings(audit) : [])];
  const notes = inChart ? [] : notInForce(resource);
  return [...notes, ...findings.filter(({ missing }) => !(missing && (fragment || document.templated)))];
}

/** Only a policy that audits and calls out is linted for this. */
export function auditBlocks(resource: Resource, project: PolicyResources): Finding[] {
  const reader = new PolicyReader(project, textOnly(resource));
  if (tooLarge(resource) || !engineOf(resource)?.audit?.(resource, reader)) return [];
  return lint(resource, project).filter(({ rule }) => rule === policyAuditBlocks.id);
}

/** A template that is in no chart is never rendered, and so is not among the project's policies. */
function notInForce({ value, document: { templated, text } }: Resource): Finding[] {
  if (!templated || !text.includes('{{')) return [];
  const message =
    'This policy is a template, so nothing is judged by it. Render it to a file, and list that under policies in .podmit.yaml.';
  return [note(value.get('kind'), message)];
}

function note(field: Value, message: string): Finding {
  return toFinding(policyUnsupported.id, { mode: 'note', field, message, proposals: [] });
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

function findingsOf(unknown: Unknown, { group }: Resource): Finding[] {
  const { field, why } = unknown;
  if (!field || unknown instanceof Templated) return [];
  if (unknown instanceof NeedsNewKyverno)
    return [note(field, `Podmit judges as Kyverno 1.19 does. Before that version, ${why}.`)];
  if (unknown instanceof InvalidPolicy) {
    const { missing = field.isUnset, mode = 'enforce', proposals = [], span } = unknown.finding;
    return [
      toFinding(policyInvalid.id, {
        mode,
        field,
        span,
        missing,
        proposals,
        message: `${group?.endsWith('kyverno.io') ? 'Kyverno' : group?.endsWith('gatekeeper.sh') ? 'Gatekeeper' : 'The API server'} cannot use this policy: ${why}.`,
      }),
    ];
  }
  return [note(field, `This is not evaluated, because ${why}. A result that depends on it is unknown.`)];
}

function auditFindings({ action, failurePolicy }: AuditFields): Finding[] {
  const { isUnset, string, path } = failurePolicy;
  if (!isUnset && string !== 'Fail') return [];
  const field = isUnset ? action : failurePolicy;
  const message = `This policy only audits, but its failurePolicy is Fail${isUnset ? ' by default' : ''}, so pods are refused whenever Kyverno's call to the registry or an API does not finish in time. Set ${formatPath(path)}: Ignore.`;
  const title = 'Set failurePolicy: Ignore (pods are admitted unchecked during an outage)';
  const proposals = [decision(title, set(failurePolicy, 'Ignore'))];
  return [
    toFinding(policyAuditBlocks.id, { mode: 'audit', field, message, missing: isUnset || action.isUnset, proposals }),
  ];
}
