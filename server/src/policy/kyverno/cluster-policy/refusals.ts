// What Kyverno refuses a rule for, besides its fields: its variables and the text of its JSON patch.
import { fieldsNamed, JmespathSyntaxError } from '../../../expressions/jmespath';
import { variablesIn, withoutVariables } from '../../../expressions/variables';
import { orUnknown } from '../../../kubernetes/tristate';
import { didYouMean, misspeltFor } from '../../../util/spelling';
import { eitherOf } from '../../../util/words';
import { readDocument } from '../../../yaml/document';
import type { Value } from '../../../yaml/value';
import { fieldsOf } from '../../fields';
import { InvalidPolicy } from '../../reader';

/** Kyverno lets a variable pass that has one of these anywhere in it: a name of its own, or a call. */
const BUILT_IN = /request|serviceAccountName|element|image|target|@|\w\(/;
const OF_SENDER = /(?<!\.)(?:serviceAccountName(?:space)?|request\.(?:userInfo|roles|clusterRoles))\b/;
const USUAL_NAMES = ['request', 'element', 'images'];
const OPERATIONS = ['add', 'remove', 'replace', 'move', 'copy', 'test'];

/** A variable inside another may complete the expression, and so may one that Flux replaces. */
export function isCompletedLater(text: string): boolean {
  return /\{\{[^}]*\{\{|\$\{/.test(text);
}

/** The first variable that does not parse, or that the rule may not read. It counts as missing, as in a chart it may be Helm's. */
export function mistakeInVariables(rule: Value): InvalidPolicy | undefined {
  const fields = fieldsOf(rule) ?? [];
  const declared = fields
    .filter(({ step }) => step === 'context' || step === 'attestations')
    .flatMap(({ items }) => items.flatMap((entry) => entry.get('name').string ?? []));
  for (const field of fields) {
    const { string: text = '' } = field;
    // The variables of an attestation's conditions are the fields of its predicate.
    if (isCompletedLater(text) || field.path.includes('attestations')) continue;
    const isBare = field.step === 'jmesPath' && field.path.includes('context') && !text.includes('{{');
    const ofBare = isBare && text && whyUnparsed(text);
    if (ofBare) return new InvalidPolicy(ofBare, field, { missing: true });
    for (const expression of variablesIn(text)) {
      const why =
        (field.step === 'message' ? undefined : whyUnparsed(expression)) ??
        whyUndeclared(expression, declared) ??
        whyNotInBackground(expression, rule);
      if (why) return new InvalidPolicy(why, field, { missing: true });
    }
  }
  return undefined;
}

function whyUnparsed(expression: string): string | undefined {
  const names = orUnknown(() => fieldsNamed(expression));
  return names instanceof JmespathSyntaxError ? names.why : undefined;
}

/** A background scan has no sender. A policy that changes existing objects is exempt. */
function whyNotInBackground(expression: string, { parent: rules }: Value): string | undefined {
  const [name] = OF_SENDER.exec(expression) ?? [];
  const background = rules?.parent?.get('background');
  if (!name || !(background?.isUnset || background?.boolean)) return undefined;
  const isExempt = rules?.items.some((rule) => rule.get('mutate', 'targets').isSet);
  return isExempt ? undefined : `a policy that reads ${name} needs background: false`;
}

function whyUndeclared(expression: string, declared: readonly string[]): string | undefined {
  const plain = expression.replaceAll('"', '');
  const [name] = /^[A-Za-z_][\w-]*/.exec(plain) ?? [];
  if (!name || BUILT_IN.test(plain) || declared.some((one) => plain.startsWith(one))) return undefined;
  const meant = ['object', 'spec', 'metadata'].includes(name)
    ? `request.${name === 'object' ? '' : 'object.'}${name}`
    : misspeltFor(name, [...declared, ...USUAL_NAMES]);
  return `the variable ${name} is not in the rule's context${didYouMean(meant)}`;
}

/** For `patchesJson6902`. One with variables may become anything. */
export function mistakeInPatch(field: Value): InvalidPolicy | undefined {
  const { string: text = '' } = field;
  if (/\$\{/.test(text)) return undefined;
  const { root, problem } = readDocument(withoutVariables(text, 'variable'));
  const isWritten = !text.includes('{{');
  if (isWritten && (problem || (root.isSet && root.kind !== 'list')))
    return new InvalidPolicy('patchesJson6902 must hold a list of operations, in YAML or JSON', field);
  const why = problem ? undefined : root.items.map(whyNoOperation).find(Boolean);
  return why ? new InvalidPolicy(why, field, { missing: true }) : undefined;
}

function whyNoOperation(item: Value): string | undefined {
  const [op = '', path = ''] = ['op', 'path'].map((key) => item.get(key).string);
  if (!OPERATIONS.includes(op)) return `each op of a JSON patch must be ${eitherOf(OPERATIONS)}`;
  return /^(?:\/|variable)/.test(path) ? undefined : 'each path of a JSON patch must start with a slash';
}
