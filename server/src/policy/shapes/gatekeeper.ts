// Gatekeeper's templates, constraints and mutators.
import type { Resource } from '../../kubernetes/resource';
import { listOf } from '../../util/words';
import type { Value } from '../../yaml/value';
import { ADMISSION_POLICY_POINT, WEBHOOK_POINT } from '../gatekeeper/constraint';
import { InvalidPolicy } from '../reader';
import type { PolicyResources } from '../resources';
import { comesLater } from './check';
import { inTheirGroups, KIND } from './kind-names';
import { OPERATIONS, SELECTOR } from './selector';
import { atLeastOne, checked, each, type MapShape, oneOf, type PolicyShape, type ShapeCheck, texts } from './shape';

const POINTS = [WEBHOOK_POINT, ADMISSION_POLICY_POINT, 'audit.gatekeeper.sh', 'gator.gatekeeper.sh', '*'];

const MATCH: PolicyShape = {
  kinds: [checked({ apiGroups: ['text'], kinds: [KIND] }, inTheirGroups('apiGroups', 'kinds'))],
  ...each(['text'], 'namespaces excludedNamespaces'),
  ...each(SELECTOR, 'labelSelector namespaceSelector'),
  name: 'text',
  scope: 'Cluster|Namespaced|*',
  source: 'All|Generated|Original',
};

const TARGET = checked(
  {
    ...texts('target+ rego'),
    libs: ['text'],
    code: [{ 'engine+': 'text', 'source!': 'any' }],
    operations: OPERATIONS,
  },
  atLeastOne('rego', 'code'),
);

export const TEMPLATE = checked(
  {
    'crd!': {
      'spec!': {
        'names!': { 'kind+': 'text', '*': 'any' },
        validation: { legacySchema: 'flag', openAPIV3Schema: 'any' },
      },
    },
    'targets+': [TARGET],
  },
  isNamedForItsKind,
);

function isNamedForItsKind(spec: Value): InvalidPolicy | undefined {
  const [name, kind] = [spec.parent?.get('metadata', 'name'), spec.get('crd', 'spec', 'names', 'kind')];
  const wanted = kind.string?.toLowerCase();
  if (!name?.string || !wanted || name.string === wanted || comesLater(name) || comesLater(kind)) return undefined;
  return new InvalidPolicy(`the name must be ${wanted}, which is its kind in lower case`, name, { missing: true });
}

/** Its parameters are as the template that defines its kind has them. An older one lets them have any keys. */
export function shapeOfConstraint({ kind }: Resource, project: PolicyResources): PolicyShape {
  const [first, ...others] = project.find('ConstraintTemplate', kind.toLowerCase());
  const template = others.length === 0 ? first : undefined;
  const validation = template?.value.get('spec', 'crd', 'spec', 'validation');
  const isStrict = validation && !(validation.get('legacySchema').boolean ?? template?.version !== 'v1');
  const fields: MapShape = {
    match: MATCH,
    parameters: isStrict ? shapeOfSchema(validation.get('openAPIV3Schema')) : 'any',
    enforcementAction: 'deny|dryrun|warn|scoped',
    scopedEnforcementActions: [{ action: 'deny|dryrun|warn', enforcementPoints: [{ name: oneOf(POINTS) }] }],
  };
  return checked(fields, hasScopedActions);
}

function hasScopedActions(spec: Value): InvalidPolicy | undefined {
  const isScoped = spec.get('enforcementAction').string === 'scoped';
  return isScoped ? atLeastOne('scopedEnforcementActions')(spec) : undefined;
}

function shapeOfSchema(schema: Value): PolicyShape {
  const type = schema.get('type').string;
  if (type === 'array') return [() => shapeOfSchema(schema.get('items'))];
  const properties = schema.get('properties').entries;
  const isOpen = ['additionalProperties', 'x-kubernetes-preserve-unknown-fields'].some((key) => schema.get(key).isSet);
  if (type === 'object' && properties.length > 0 && !isOpen) {
    const fields = Object.fromEntries(properties.map(([key, inner]) => [key, (): PolicyShape => shapeOfSchema(inner)]));
    return checked(fields, hasOnly(Object.keys(fields)));
  }
  return type === 'string' ? 'text' : type === 'boolean' ? 'flag' : type === 'integer' ? 'integer' : 'any';
}

/** The template lists every parameter, so no newer Gatekeeper can have another. */
function hasOnly(keys: readonly string[]): ShapeCheck {
  return ({ entries }) => {
    const [key, field] = entries.find(([name]) => /^\w+$/.test(name) && !keys.includes(name)) ?? [];
    const why = `its template has no parameter ${key} here, only ${listOf(keys)}`;
    return field && new InvalidPolicy(why, field, { span: field.keySpan });
  };
}

const PATH_TESTS: PolicyShape = [{ subPath: 'text', condition: 'MustExist|MustNotExist' }];
const ASSIGNED: PolicyShape = { ...each('any', 'value externalData'), fromMetadata: { field: 'namespace|name' } };
const APPLY_TO: PolicyShape = [
  checked(
    { ...each(['text'], 'groups+ versions+'), 'kinds+': [KIND], operations: OPERATIONS },
    inTheirGroups('groups', 'kinds'),
  ),
];

function mutator(parameters: MapShape): MapShape {
  return { 'location+': 'text', match: MATCH, 'parameters!': parameters };
}

function mutatorOfKinds(parameters: MapShape): MapShape {
  return { ...mutator({ ...parameters, pathTests: PATH_TESTS }), 'applyTo+': APPLY_TO };
}

export const MUTATOR_SHAPES: ReadonlyMap<string, PolicyShape> = new Map([
  ['AssignMetadata', mutator({ 'assign!': ASSIGNED })],
  ['Assign', mutatorOfKinds({ 'assign!': ASSIGNED })],
  ['AssignImage', mutatorOfKinds(texts('assignDomain assignPath assignTag'))],
  ['ModifySet', mutatorOfKinds({ operation: 'merge|prune', values: { fromList: ['any'] } })],
]);
