// Policies for pods of kinds that Podmit does not evaluate. They are named, so that no result looks more complete than it is.
import type { Resource } from '../kubernetes/resource';
import type { Value } from '../yaml/value';
import type { LintResult } from './reader';
import type { CompiledPolicy, PolicySource } from './source';
import { writesOfUnevaluated } from './writes';

/** A kind that makes pods, or its plural. */
const POD_KIND = /^(?:\*|(?:pod|deployment|statefulset|daemonset|job|cronjob)s?)(?:\/|$)/i;

/** The functions of an engine's row. With `product`, Podmit evaluates none of that product's kinds. */
export function unevaluated({ product, mutates }: { readonly product?: string; readonly mutates?: boolean }): {
  compile: (source: PolicySource) => CompiledPolicy;
  lint: (resource: Resource) => LintResult;
} {
  return {
    compile({ resource }) {
      const spec = resource.value.get('spec');
      const writes = mutates || spec.get('mutating').boolean ? writesOfUnevaluated(spec) : undefined;
      return mayConcernPods(spec) ? { unevaluated: { writes } } : {};
    },
    lint({ kind, value }) {
      const what = product ? `the policies of ${product}` : `a ${kind}`;
      return { unevaluated: mayConcernPods(value.get('spec')) ? what : undefined };
    },
  };
}

function mayConcernPods(spec: Value): boolean {
  const lists = [['match', 'kinds'], ['applyTo'], ['rules'], ['matchConstraints', 'resourceRules']];
  const rules = lists.flatMap((path) => spec.get(...path).items);
  const kinds = rules.flatMap((rule) => [...rule.get('kinds').items, ...rule.get('resources').items]);
  return rules.length === 0 || kinds.some(({ string = '' }) => POD_KIND.test(string));
}
