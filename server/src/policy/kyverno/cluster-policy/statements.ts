// What a rule asks of the contents of attestations: `conditions` on each, and `validate.deny` on the named ones.
import { accountOf, evaluateConditions } from '../../../expressions/conditions';
import { extend } from '../../../expressions/scope';
import { fail, pass, sentence, unsupported, type Outcome } from '../../../images/outcome';
import type { Requirement } from '../../../images/requirement';
import { isUnknown, Unknown } from '../../../kubernetes/tristate';
import { isDataMap, type Data, type DataMap } from '../../../yaml/node';
import type { Value } from '../../../yaml/value';
import type { Tester } from './entry';
import { entriesOf } from './rules';

export interface StatementChecks {
  readonly tester: Tester;
  /** To be met after the attestations, whose predicates it reads. */
  readonly denial: (entry: Value) => Requirement[];
}

export function statementChecks(rule: Value, ruleScope: DataMap): StatementChecks {
  const names = entriesOf(rule).flatMap((entry) =>
    entry.get('attestations').items.flatMap((item) => item.get('name').string ?? []),
  );
  const predicates = new Map<string | undefined, Data>();
  const predicateNamed = (name: string): Data => {
    const predicate = predicates.get(name);
    if (!predicate) throw new Unknown(`the attestation ${name} was not read`);
    return predicate;
  };
  const scope = (): DataMap =>
    extend(
      ruleScope,
      names.map((name) => [name, () => predicateNamed(name)]),
    );

  const tester: Tester = (attestation, predicateType) => (statement) => {
    const predicate = statement.predicate as Data | undefined;
    const refuse = (problem: string): Outcome =>
      fail(
        'attestation',
        `The attestation of type ${predicateType} ${sentence(problem)} Attest a build that meets the policy.`,
      );
    if (!isDataMap(predicate)) return refuse('has no predicate that is an object');
    predicates.set(attestation.get('name').string, predicate);
    const fields = Object.entries(predicate).map(([key, value]) => [key, () => value] as const);
    const { truth, deciding, failure } = evaluateConditions(attestation.get('conditions'), extend(scope(), fields));
    if (failure) return refuse(`cannot be checked, because ${failure}`);
    return isUnknown(truth)
      ? unsupported(truth)
      : truth
        ? pass()
        : refuse(`fails the condition ${accountOf(deciding)}`);
  };

  const deny = (validate: Value): Outcome => {
    const { truth, deciding, failure } = evaluateConditions(validate.get('deny', 'conditions'), scope());
    if (isUnknown(truth) && !failure) return unsupported(truth);
    if (!truth) return pass();
    const reason = failure
      ? `cannot be checked, because ${failure}`
      : `meet the condition to deny it: ${accountOf(deciding)}`;
    const message = validate.get('message').string;
    return fail(
      'attestation',
      `Its attestations ${sentence(reason)}${message ? ` The policy says: ${sentence(message)}` : ''}`,
    );
  };

  const denial = (entry: Value): Requirement[] =>
    entry.get('validate', 'deny').isSet && entry.get('attestations').items.length > 0
      ? [
          {
            type: 'program',
            run: async (_, image) =>
              (await image.attestationTypes()).length > 1 ? unsupported(ambiguous(entry)) : deny(entry.get('validate')),
          },
        ]
      : [];
  return { tester, denial };
}

function ambiguous(entry: Value): Unknown {
  const why = 'it has attestations of several types, and in validate.deny Kyverno reads the first of any type';
  return new Unknown(why, entry.get('validate', 'deny'));
}
