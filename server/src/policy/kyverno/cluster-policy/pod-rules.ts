// The rules of a ClusterPolicy or Policy that validate or mutate.
import { type AdmissionRequest, podRequestAfter } from '../../../kubernetes/admission-request';
import { all, Unknown, unknownIn } from '../../../kubernetes/tristate';
import { getOrCompute } from '../../../util/collections';
import { lazy } from '../../../util/memo';
import type { Path, Value } from '../../../yaml/value';
import { type PodRule, type RuleMatch } from '../../pod-rule';
import { labelOf, lineOf, type PolicySource } from '../../source';
import { writesOfRule } from '../../writes';
import { reaches } from '../policy';
import { forTemplate } from '../rewrite';
import { generatedName } from './autogen';
import { compileMatch } from './match';
import { admissionRules, compileMode } from './rules';
import { compileRun, type RuleRun } from './run-rule';

const JMESPATH_READS = /\brequest\.(?:object|oldObject)\.(?=spec|metadata)/g;
const CEL_READS = /\b(?:object|oldObject)\.(?=spec|metadata)/g;

export function compilePodRules(source: PolicySource): PodRule[] {
  const { resource } = source;
  const rules = admissionRules(resource).map((rule) => compileRule(source, rule));
  return resource.value.get('spec', 'applyRules').string === 'One'
    ? rules.map((rule) => unlessPreceded(rule, rules))
    : rules;
}

function compileRule(source: PolicySource, rule: Value): PodRule {
  const { resource } = source;
  const spec = resource.value.get('spec');
  const name = rule.get('name').string ?? '';
  const label = `${labelOf(resource)}, rule "${name}"`;
  const stage = rule.get('validate').isSet ? 'validate' : 'mutate';
  const admits = spec.get('admission').boolean !== false;
  const modeFor = compileMode(spec, rule);
  const matches = compileMatch(rule);
  // A rule is compiled when it is first run.
  const own = lazy(() => compileRun({ source, rule, name, path: [] }));
  const copies = new Map<string, (() => RuleRun) | false>();

  /** False if the rule has no copy for controllers of this kind. */
  const copyFor = (kind: string, path: Path): (() => RuleRun) | false =>
    getOrCompute(copies, `${kind} ${path.join()}`, () => {
      const generated = generatedName(resource, rule, kind);
      if (!generated) return false;
      const reads = rule.get('validate', 'cel').isSet ? CEL_READS : JMESPATH_READS;
      return lazy(() => compileRun({ source, rule: forTemplate(rule, path, reads), name: generated, path }));
    });

  const match = (request: AdmissionRequest): RuleMatch | undefined => {
    const { kind, template } = request;
    const copy = template !== undefined && template.length > 0 && copyFor(kind, template);
    const matched = matches(copy ? podRequestAfter(request) : request);
    const applies = matched && (admits || stage === 'validate') && all([matched, reaches(source, request)]);
    if (!applies) return undefined;
    const mode = stage === 'mutate' ? 'enforce' : admits ? modeFor(request) : 'audit';
    const compiled = copy || own;
    return { unknown: unknownIn(applies), mode, run: (given) => compiled()(given) };
  };
  return {
    id: { kind: resource.kind, name: resource.name, rule: name },
    stage,
    label,
    source: lineOf(source, rule.get('name'), label),
    writes: stage === 'mutate' ? writesOfRule(rule) : undefined,
    match,
  };
}

/** With `applyRules: One`, Kyverno stops after the first rule that it applied, which a match alone does not show. */
function unlessPreceded(rule: PodRule, all: readonly PodRule[]): PodRule {
  const earlier = all.slice(0, all.indexOf(rule)).filter(({ stage }) => stage === rule.stage);
  const unknown = new Unknown('applyRules is One, and an earlier rule may apply in its place');
  return {
    ...rule,
    match(request): RuleMatch | undefined {
      const matched = rule.match(request);
      return matched && earlier.some((other) => other.match(request)) ? { ...matched, unknown } : matched;
    },
  };
}
