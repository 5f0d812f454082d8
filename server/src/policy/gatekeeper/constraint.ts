// Gatekeeper's constraints. Each is one rule, which runs the CEL or the Rego of its template with its own parameters.
import { toCel } from '../../expressions/cel';
import { unmasked } from '../../expressions/masked';
import { passingOver } from '../../expressions/reads';
import { compareModes, type Mode } from '../../findings/finding';
import { type AdmissionRequest, isForPod } from '../../kubernetes/admission-request';
import { containerOf } from '../../kubernetes/pod';
import { POLICY_KINDS } from '../../kubernetes/policy-kinds';
import { isPlaceholder, type Resource } from '../../kubernetes/resource';
import { all, isUnknown, not, orUnknown, type Tristate, Unknown, unknownIn } from '../../kubernetes/tristate';
import { uniqueBy } from '../../util/collections';
import { lazy } from '../../util/memo';
import type { Data } from '../../yaml/node';
import type { Path, Value } from '../../yaml/value';
import { activationOf } from '../activation';
import type { PodRule, RuleMatch, RuleRun } from '../pod-rule';
import { written } from '../reader';
import { type CompiledPolicy, nameRule, type PolicySource, type ProjectResource } from '../source';
import { checksOf, runValidations } from '../validations';
import { isExempt, matches } from './match';
import { regoRun } from './review';
import { type ConstraintTemplate, templateOf, withSchemaDefaults } from './template';

export const WEBHOOK_POINT = 'validation.gatekeeper.sh';
/** The ValidatingAdmissionPolicy that Gatekeeper makes of a template's CEL. */
export const ADMISSION_POLICY_POINT = 'vap.k8s.io';

/** A template judges nothing by itself. Its Rego is compiled all the same, to show its mistakes. */
export function compileTemplate({ resource }: PolicySource): CompiledPolicy {
  return { regoProgram: templateOf(resource).rego?.program };
}

export function compileConstraint(source: PolicySource): CompiledPolicy {
  const { resource, others, refused } = source;
  const spec = resource.value.get('spec');
  const defining = others(POLICY_KINDS.gatekeeperTemplate)
    .map((one) => one.resource)
    .filter((one) => templateOf(one).kind.string === resource.kind);
  // Every version of a template applies, as every version of a policy does.
  const versions = uniqueBy(defining, ({ value }) => JSON.stringify(value.get('spec').toData()));
  // Without its template the cluster has no such kind, and the template's own finding says why.
  const isItsTemplate = ({ resource: one }: ProjectResource): boolean =>
    one.kind === 'ConstraintTemplate' &&
    (templateOf(one).kind.string === resource.kind || one.name === resource.kind.toLowerCase());
  if (versions.length === 0 && refused.some(isItsTemplate)) return {};

  const podRules = (versions.length > 0 ? versions : [undefined]).map((template): PodRule => {
    const mode = modeOf(spec, template && templateOf(template));
    const prepared = lazy(() => orUnknown(() => runOf(source, template)));
    const run: RuleRun = (request) => {
      const ready = prepared();
      if (isUnknown(ready)) throw ready;
      return ready(request);
    };
    return {
      ...nameRule(source, resource.value.get('metadata', 'name')),
      stage: 'validate',
      match(request): RuleMatch | undefined {
        const [gravest] = reviewsOf(source, request, mode);
        const applies = gravest && all([gravest.applies, not(isExempt(source, request, 'webhook'))]);
        return applies ? { unknown: unknownIn(applies), mode: gravest.mode, run } : undefined;
      },
    };
  });
  return { podRules };
}

interface Review {
  readonly applies: Tristate;
  readonly mode: Mode;
}

/**
 * The ways in which the constraint may get to see the request, the gravest first. An ExpansionTemplate shows it a
 * controller's Pod before that exists, and may set another action.
 */
function reviewsOf({ resource, others }: PolicySource, request: AdmissionRequest, mode: Mode): Review[] {
  const match = resource.value.get('spec', 'match');
  const expansions = isForPod(request) ? others(POLICY_KINDS.gatekeeperExpansion) : [];
  const generated = expansions
    .map((one) => one.resource.value.get('spec'))
    .filter((expansion) => expands(expansion, request.owner))
    .map((expansion) => ({
      applies: matches(match, request, 'Generated'),
      mode: expansion.get('enforcementAction').string ? modeOfAction(expansion.get('enforcementAction')) : mode,
    }));
  return [{ applies: matches(match, request), mode }, ...generated]
    .filter(({ applies }) => applies)
    .sort((a, b) => compareModes(a.mode, b.mode));
}

function expands(expansion: Value, owner: AdmissionRequest | undefined): boolean {
  if (!owner || expansion.get('generatedGVK', 'kind').string !== 'Pod') return false;
  const names = (entry: Value): boolean =>
    entry.get('kinds').strings.includes(owner.kind) && entry.get('groups').strings.includes(owner.group);
  return expansion.get('applyTo').items.some(names) || expands(expansion, owner.owner);
}

/** A scoped action refuses a request only at a point that is part of admission. */
function modeOf(spec: Value, template: ConstraintTemplate | undefined): Mode {
  const action = spec.get('enforcementAction');
  if (action.string !== 'scoped') return modeOfAction(action);
  const mayGenerate = !template || (template.cel && template.cel.source.get('generateVAP').boolean !== false);
  const points = ['*', WEBHOOK_POINT, ...(mayGenerate ? [ADMISSION_POLICY_POINT] : [])];
  const modes = spec
    .get('scopedEnforcementActions')
    .items.filter((one) =>
      one.get('enforcementPoints').items.some((at) => points.includes(at.get('name').string ?? '')),
    )
    .map((one) => modeOfAction(one.get('action')));
  return modes.sort(compareModes)[0] ?? 'audit';
}

function modeOfAction(action: Value): Mode {
  if (isPlaceholder(action)) return 'assumed';
  return (action.string || 'deny') === 'deny' ? 'enforce' : 'audit';
}

/** Throws an `Unknown` if the constraint cannot be run on any request. */
function runOf({ resource, project }: PolicySource, defining: Resource | undefined): RuleRun {
  if (!defining) {
    const cure = 'Add it, list its folder under policies in .podmit.yaml, or run "podmit snapshot"';
    throw new Unknown(`the ConstraintTemplate for ${resource.kind} is not in the project. ${cure}`);
  }
  const { cel, rego, modules, schema } = templateOf(defining);
  const parameters = withSchemaDefaults(parametersOf(resource), schema);
  if (cel) {
    const checks = { ...checksOf(cel.source), spec: cel.scope };
    const params = toCel(parameters ?? null);
    return (request) => passingOver(isName, () => runValidations(checks, activationOf(request, project), { params }));
  }
  for (const module of modules) unmasked(module);
  if (!rego) throw new Unknown('its template has no rule named violation');
  const { wasm, why = 'its Rego is not compiled yet', mistake } = project.regoBuilds?.get(rego.program.key) ?? {};
  if (mistake) throw new Unknown(`the Rego of the ConstraintTemplate "${defining.name}" has a mistake`);
  if (rego.alwaysUnknown || !wasm) throw new Unknown(rego.alwaysUnknown ?? why);
  return regoRun(rego, wasm, parameters ?? {}, project);
}

/** Templates work out their messages in variables, so the name that one quotes is read after the field at fault. */
function isName(path: Path): boolean {
  if (path.at(-1) === 'metadata') return true;
  return path.at(-1) === 'name' && (path.at(-2) === 'metadata' || containerOf(path)?.length === path.length - 1);
}

function parametersOf({ value }: Resource): Data | undefined {
  const assertWritten = (field: Value): void => {
    written(field);
    for (const child of [...field.items, ...field.entries.map(([, one]) => one)]) assertWritten(child);
  };
  const parameters = value.get('spec', 'parameters');
  assertWritten(parameters);
  return parameters.isSet ? parameters.toData() : undefined;
}
