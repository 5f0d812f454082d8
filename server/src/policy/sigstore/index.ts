// The ClusterImagePolicy of Sigstore's policy-controller.
import { regExpTest } from '../../expressions/regexp';
import type { Mode } from '../../findings/finding';
import { fail } from '../../images/outcome';
import { type ImagePolicy, type MatchedRule, settled } from '../../images/requirement';
import type { AdmissionRequest } from '../../kubernetes/admission-request';
import type { ImageReference } from '../../kubernetes/image-reference';
import { select } from '../../kubernetes/kinds';
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import { isPlaceholder, type Resource } from '../../kubernetes/resource';
import { all, any, not, type Tristate, unknownIn } from '../../kubernetes/tristate';
import { lazy } from '../../util/memo';
import type { Value } from '../../yaml/value';
import { type ImageRule, matchAssumingDefault } from '../kyverno/matcher';
import { InvalidPolicy, type LintResult, PolicyReader } from '../reader';
import { type CompiledPolicy, nameRule, type PolicySource } from '../source';
import { requirementOf } from './authorities';
import { globIn, isSelected, policyMatches, requestsFor } from './match';
import { namespaceSelectorsOf, settingsOf } from './settings';

export function compileClusterImagePolicy(source: PolicySource): CompiledPolicy {
  const { resource, project, others } = source;
  const spec = resource.value.get('spec');
  const own = ruleWhere(
    source,
    (request, image) => policyMatches(spec, request, image),
    lazy(() => ({
      ...namesOf(source, spec.get('authorities')),
      mode: modeOf(spec.get('mode')),
      requirement: requirementOf(spec, new PolicyReader(project, { regExp: regExpTest })),
      digest: 'added',
    })),
  );
  // One policy speaks for the controller itself.
  const isFirst = others(POLICY_KINDS.policyController)[0]?.resource === resource;
  const rules = isFirst ? [own, ...ruleForUnmatched(source)] : [own];
  const images: ImagePolicy = {
    match: (subject) => rules.flatMap((rule) => matchAssumingDefault(rule, subject)),
    extractImages: volumeImagesIn,
    refusesByName: true,
  };
  return { images };
}

export function lintClusterImagePolicy({ value }: Resource, reader: PolicyReader): LintResult {
  const spec = value.get('spec');
  const images = spec.get('images');
  reader.attempt(() => {
    if (reader.items(images).length === 0) throw new InvalidPolicy('it needs a list of images', images);
  });
  for (const image of images.items) reader.attempt(() => globIn(image.get('glob')));
  reader.attempt(() => reader.choice(spec.get('mode'), ['enforce', 'warn']));
  requirementOf(spec, reader);
  return { fragment: images.isUnset && spec.get('authorities').isUnset };
}

/** The rule holds for an image if the test does in any of the requests that name it. */
function ruleWhere(
  { project }: PolicySource,
  test: (request: AdmissionRequest, image: ImageReference) => Tristate,
  terms: () => MatchedRule,
): ImageRule {
  const selectors = namespaceSelectorsOf(project);
  return (subject) => {
    const applies = any(
      requestsFor(subject).map((request) => all([isSelected(request, selectors), test(request, subject.image)])),
    );
    return applies ? { ...terms(), unknown: unknownIn(applies) } : undefined;
  };
}

function ruleForUnmatched(source: PolicySource): ImageRule[] {
  const { unmatched: mode } = settingsOf(source.project);
  if (!mode) return [];
  const specs = source.others(POLICY_KINDS.policyController).map(({ resource }) => resource.value.get('spec'));
  // What a policy with a mistake is meant to cover is not reported as well. The mistake is, on the policy.
  const mistaken = source.refused
    .filter(({ resource }) => resource.kind === 'ClusterImagePolicy')
    .map(({ resource }) => resource.value.get('spec'));
  const message =
    'No ClusterImagePolicy matches it in every object that is created. Add a glob that does, or set no-match-policy: allow in the ConfigMap config-policy-controller.';
  const terms = (): MatchedRule => ({
    ...namesOf(source, source.resource.value.get('spec', 'images')),
    label: `policy-controller${mode === 'assumed' ? ' (assuming its default settings)' : ''}`,
    mode,
    requirement: settled(fail('other-signer', message)),
  });
  return [
    ruleWhere(
      source,
      (request, image) =>
        !mistaken.some((spec) => policyMatches(spec, request, image)) &&
        not(any(specs.map((spec) => policyMatches(spec, request, image)))),
      lazy(terms),
    ),
  ];
}

function namesOf(policy: PolicySource, line: Value): Pick<MatchedRule, 'label' | 'source' | 'isRendered'> {
  const { label, source } = nameRule(policy, line);
  return { label, source, isRendered: policy.locate !== undefined };
}

function modeOf(mode: Value): Mode {
  return mode.string === 'warn' ? 'audit' : isPlaceholder(mode) ? 'assumed' : 'enforce';
}

/** The controller verifies an image that is mounted as a volume like one that runs. */
function volumeImagesIn({ value }: Resource): Value[] {
  return ['spec', 'spec.template.spec', 'spec.jobTemplate.spec.template.spec']
    .flatMap((pod) => select(value, `${pod}.volumes[].image.reference`))
    .filter(({ string }) => string);
}
