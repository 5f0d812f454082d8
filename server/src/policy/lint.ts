// Findings on a policy itself.
import { regExpTest } from '../expressions/regexp';
import { toFinding, type Finding } from '../findings/finding';
import { isPlaceholder, type Resource } from '../kubernetes/resource';
import { isUnknown, orUnknown, type Unknown } from '../kubernetes/tristate';
import { policyAuditBlocks } from '../rules/policy-audit-blocks';
import { policyInvalid } from '../rules/policy-invalid';
import { policyUnsupported } from '../rules/policy-unsupported';
import { decision, set } from '../rules/proposals';
import { formatPath, startsWith, type Value } from '../yaml/value';
import type { KindHandler } from './engine';
import { tooLarge } from './fields';
import { type AuditFields, InvalidPolicy, type Languages, NeedsNewKyverno, PolicyReader, Templated } from './reader';
import type { PolicyResources } from './resources';
import { isFragment, shapeProblems } from './shapes';
import { UnknownField } from './shapes/check';
import { MatchesNothing } from './shapes/kind-names';

/** What is known of the file that a policy is in. */
export interface LintOptions {
  /** It is a template of a chart, and gets rendered. */
  readonly template?: boolean;
  /** It is a patch. */
  readonly partial?: boolean;
}

/** What puts a policy of each group to use, if that is not the API server. */
const PRODUCTS = [
  ['kyverno.io', 'Kyverno'],
  ['gatekeeper.sh', 'Gatekeeper'],
  ['sigstore.dev', 'policy-controller'],
] as const;

export function lint(
  resource: Resource,
  handler: KindHandler,
  project: PolicyResources,
  options: LintOptions = {},
): Finding[] {
  const { document, value } = resource;
  if (document.problem) return [];
  const excess = tooLarge(resource);
  if (excess) return findingsOf(excess, resource);

  const unknowns = new Map<string, Unknown>();
  const reader = new PolicyReader(project, textOnly(resource, handler), (unknown) => {
    unknowns.set(`${unknown.field?.focus.start} ${unknown.why}`, unknown);
  });
  const { fragment, unevaluated } = handler.lint?.(resource, reader) ?? {};
  const audit = handler.audit?.(resource, reader);
  const isPartial = options.partial === true || isFragment(resource, handler);
  const ofShape = shapeProblems(resource, handler, project).filter((problem) => !(isPartial && isMissing(problem)));
  const others = [...unknowns.values()].filter((unknown) => !ofShape.some((problem) => explains(problem, unknown)));
  const ofEngine = [
    ...others.flatMap((unknown) => findingsOf(unknown, resource)),
    ...(audit ? auditFindings(audit) : []),
  ];
  const unevaluatedNote = `Podmit does not evaluate ${unevaluated}, so the cluster may refuse or change a pod that passes here.`;
  return [
    ...(unevaluated ? [note(value.get('kind'), unevaluatedNote)] : options.template ? [] : notInForce(resource)),
    ...(isPartial ? [] : unbound(resource, project)),
    ...ofShape.flatMap((problem) => findingsOf(problem, resource)),
    ...ofEngine.filter(({ missing }) => !(missing && (fragment || isPartial))),
  ];
}

function isMissing(problem: Unknown): boolean {
  return problem instanceof InvalidPolicy && problem.isMissing;
}

/** An engine that reads a misshapen part stumbles too: over that field, or over what a wrong key leaves missing. */
function explains(ofShape: Unknown, { field }: Unknown): boolean {
  const at = ofShape.field;
  if (!(ofShape instanceof InvalidPolicy) || !at || !field) return false;
  const isBeside = field.isUnset && startsWith(field.path, at.path.slice(0, -1));
  return isBeside || startsWith(field.path, at.path) || startsWith(at.path, field.path);
}

/** For one of Kubernetes' own policies that is in force, and that no binding names. */
function unbound({ group, kind, name, value }: Resource, project: PolicyResources): Finding[] {
  if (!kind.endsWith('AdmissionPolicy') || !group?.endsWith('k8s.io') || project.find(kind, name).length === 0)
    return [];
  const mayName = (binding: Resource): boolean => {
    const field = binding.value.get('spec', 'policyName');
    return field.string === name || field.kind === 'unknown' || isPlaceholder(field);
  };
  const message = `No ${kind}Binding of the project names this policy, so nothing is judged by it.`;
  return project.find(`${kind}Binding`).some(mayName) ? [] : [note(value.get('metadata', 'name'), message)];
}

/** Only a policy that audits and calls out is linted for this. */
export function auditBlocks(resource: Resource, handler: KindHandler, project: PolicyResources): Finding[] {
  const reader = new PolicyReader(project, textOnly(resource, handler));
  if (tooLarge(resource) || !handler.audit?.(resource, reader)) return [];
  return lint(resource, handler, project).filter(({ rule }) => rule === policyAuditBlocks.id);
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
export function textOnly({ value }: Resource, handler: KindHandler): Languages {
  return {
    expand(text) {
      if (text.includes('{{')) throw new Templated('it has variables');
      return text;
    },
    compute(expression, reader) {
      handler.checkExpression?.(expression, value.get('spec'), reader);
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
    const product = PRODUCTS.find(([suffix]) => group?.endsWith(suffix))?.[1] ?? 'The API server';
    const { isMissing: missing, span, finding } = unknown;
    const { mode = 'enforce', proposals = [] } = finding;
    const start = unknown instanceof MatchesNothing ? 'This matches nothing' : `${product} cannot use this policy`;
    const message = `${start}: ${sentenceOf(unknown)}`;
    return [toFinding(policyInvalid.id, { mode, field, span, missing, proposals, message })];
  }
  if (unknown instanceof UnknownField) {
    const message = `Podmit knows no field ${why} here, and ignores it. Unless a newer version of the engine has it, the cluster refuses or drops it.`;
    return [{ ...note(field, message), span: field.keySpan ?? field.focus }];
  }
  return [note(field, `This is not evaluated, because ${why}. A result that depends on it is unknown.`)];
}

/** The reason with its last mark. */
export function sentenceOf({ why }: Unknown): string {
  return `${why}${why.includes('. Did you mean ') ? '?' : '.'}`;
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
