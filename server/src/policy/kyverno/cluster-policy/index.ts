// ClusterPolicy and Policy, of the group kyverno.io.
import { search } from '../../../expressions/jmespath';
import type { ImagePolicy } from '../../../images/requirement';
import { isUnknown, orUnknown, Unknown, withField } from '../../../kubernetes/tristate';
import { lazy } from '../../../util/memo';
import type { Path, Value } from '../../../yaml/value';
import type { PodRule, RuleMatch, RuleRun } from '../../pod-rule';
import type { CompiledPolicy, PolicySource } from '../../source';
import { writesOfRule } from '../../writes';
import {
  forTemplate,
  type ImageRule,
  type KyvernoRule,
  matchAssumingDefault,
  toImageRule,
  toPodRule,
} from '../matcher';
import { copiesOf } from './autogen';
import { checkImage } from './check-image';
import { compileMatch } from './match';
import { admissionRules, compileMode, extract, extractorFor, extractorsOf, imageRules } from './rules';
import { compileRun } from './run-rule';

const JMESPATH_READS = /\brequest\.(?:object|oldObject)\.(?=spec|metadata)/g;
const CEL_READS = /\b(?:object|oldObject)\.(?=spec|metadata)/g;

export function compileClusterPolicy(source: PolicySource): CompiledPolicy {
  const { resource } = source;
  const onlyOne = resource.value.get('spec', 'applyRules').string === 'One';
  const podRules = admissionRules(resource).map((rule) => compilePodRule(source, rule));
  const forImages = imageRules(resource);
  return {
    podRules: onlyOne ? podRules.map(unlessPreceded) : podRules,
    images: forImages.length > 0 ? compileImageRules(source, forImages, onlyOne) : undefined,
  };
}

function ruleOf(source: PolicySource, rule: Value): KyvernoRule {
  const { resource } = source;
  const copies = lazy(() => copiesOf(resource, rule));
  return {
    source,
    name: rule.get('name').string ?? '',
    line: rule.get('name'),
    selects: compileMatch(rule),
    modeFor: compileMode(resource.value.get('spec'), rule),
    copyFor: (kind) => copies().get(kind),
  };
}

function compilePodRule(source: PolicySource, rule: Value): PodRule {
  const reads = rule.get('validate', 'cel').isSet ? CEL_READS : JMESPATH_READS;
  const compile = (path: Path, name = ''): RuleRun =>
    compileRun({ source, rule: forTemplate(rule, path, reads), name, path });
  const own = ruleOf(source, rule);
  // Without admission, a policy only scans in the background.
  const admits = source.resource.value.get('spec', 'admission').boolean !== false;
  if (rule.get('validate').isSet)
    return toPodRule(admits ? own : { ...own, modeFor: () => 'audit' }, 'validate', compile);
  const mutation: KyvernoRule = { ...own, modeFor: () => 'enforce', selects: admits ? own.selects : () => false };
  return { ...toPodRule(mutation, 'mutate', compile), writes: writesOfRule(rule) };
}

/** With `applyRules: One`, Kyverno stops after the first rule that it applied, which a match alone does not show. */
function unlessPreceded(rule: PodRule, index: number, all: readonly PodRule[]): PodRule {
  const earlier = all.slice(0, index).filter(({ stage }) => stage === rule.stage);
  const unknown = new Unknown('applyRules is One, and an earlier rule may apply in its place');
  return {
    ...rule,
    match(request): RuleMatch | undefined {
      const matched = rule.match(request);
      return matched && earlier.some((other) => other.match(request)) ? { ...matched, unknown } : matched;
    },
  };
}

/** The same for images, where a match does show it. */
function unlessImagePreceded(rule: ImageRule, index: number, all: readonly ImageRule[]): ImageRule {
  return (subject) => {
    const matched = rule(subject);
    const before = matched ? all.slice(0, index).flatMap((other) => other(subject) ?? []) : [];
    const earlier = before.filter(({ excusedBy }) => !excusedBy);
    if (!matched || earlier.some(({ unknown }) => !unknown)) return undefined;
    return { ...matched, unknown: matched.unknown ?? earlier[0]?.unknown };
  };
}

function compileImageRules(source: PolicySource, rules: readonly Value[], onlyOne: boolean): ImagePolicy {
  const compiled = rules.map((rule) =>
    toImageRule(
      ruleOf(source, rule),
      (target) => checkImage(source, rule, target),
      (use) => (extractorsOf(rule, use.resource.kind).length > 0 ? extractorFor(rule, use) !== undefined : undefined),
    ),
  );
  const inForce = onlyOne ? compiled.map(unlessImagePreceded) : compiled;
  const kinds = new Set(rules.flatMap((rule) => rule.get('imageExtractors').keys));
  return {
    match: (subject) => inForce.flatMap((rule) => matchAssumingDefault(rule, subject)),
    extractsFrom: (kind) => kinds.has(kind),
    extractImages: (resource) =>
      rules.flatMap((rule) => extractorsOf(rule, resource.kind)).flatMap((extractor) => extract(extractor, resource)),
    rewrite(use) {
      const field = rules.map((rule) => extractorFor(rule, use)?.get('jmesPath')).find((path) => path?.string);
      if (!field) return undefined;
      const result = orUnknown(() => search(field.string ?? '', use.text));
      if (isUnknown(result)) return withField<string>(result, field);
      return typeof result === 'string' ? result : new Unknown('an extractor gives no text', field);
    },
  };
}
