// Admission policies that the API server takes or refuses. The integration suite asks a real one about each.
import { admissionPolicy } from './pod-policies';
import { resourceRule } from './policy-builders';

const variables = (expressions: Record<string, string>) => ({
  variables: Object.entries(expressions).map(([name, expression]) => ({ name, expression })),
});
const matching = (rule: object) => ({ matchConstraints: { resourceRules: [{ ...resourceRule('pods'), ...rule }] } });
const withMessage = (messageExpression: string) => ({ validations: [{ expression: 'true', messageExpression }] });
const withSpec = (spec: object) => admissionPolicy('true', spec);
const withBinding = (binding: object) => admissionPolicy('true', {}, binding);
const PARAMS = { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } };

export const ACCEPTED: [string, object[]][] = [
  ...[
    'object.spec.hostPID == true',
    '!object.spec.hostPID',
    'object.spec.hostPID || object.spec.hostIPC',
    'bool(object.spec.hostPID)',
    'object.spec.hostPID.orValue(false)',
    "object.metadata.?labels.optMap(l, 'app' in l).orValue(false)",
    'has(object.spec.os) ? object.spec.os.name == "linux" : true',
    "[dyn(object.spec.dnsPolicy), dyn('x')].size() == 2",
    '[object.spec.containers, object.spec.initContainers].size() == 2',
    "[object.metadata.name + '!', 'x'].size() == 2",
    "[request.name, 'x'].size() == 2",
    "['a'].all(name, [name, 'b'].size() == 2)",
    "'%s %d'.format([object.metadata.name, 1]) != ''",
    '[true].all(flag, flag)',
    '[true][0]',
    "{'a': true}['a']",
    "{'a': true}.a",
    'object.spec.containers.map(c, has(c.ports))[0]',
    'object.spec.containers.all(i, c, i < 3 && c.stdin)',
    'object.spec.containers.map(c, has(c.ports), c.name).size() > 0',
    'object.spec.containers.exists(image, image.name.startsWith("a"))',
    'size(object.spec.containers) < 2.5',
    'type(object.spec.replicas) == int',
    'request.dryRun',
    "sets.contains(['a'], ['a']) && optional.of(1).hasValue() && !format.dns1123Label().validate('a').hasValue()",
    "authorizer.group('').resource('pods').check('create').allowed()",
  ].map((expression): [string, object[]] => [expression, admissionPolicy(expression)]),
  ['a variable that is a bool', admissionPolicy('variables.b', variables({ a: 'has(object.spec)', b: 'variables.a' }))],
  ['parameters', admissionPolicy("params.data.a == 'b'", PARAMS)],
  ['a message that is a string', withSpec(withMessage("'Not ' + object.metadata.name"))],
  ['only annotations', withSpec({ validations: undefined, auditAnnotations: [{ key: 'a', valueExpression: "'b'" }] })],
];

/** The name, the resources, and the text that is underlined. */
export const REFUSED: [string, object[], string][] = [
  ...[
    'objet.spec.hostPID == true',
    'spec.hostPID == true',
    'object.spec.containers.all(c, container.stdin == true)',
    'object.spec.containers.all(c, true) && c.stdin',
    'variables.none == 1',
    'params.data.most == 1',
    'request.object.kind == 1',
    'cel.bind(n, 1, n < 5)',
    'math.greatest(1, 2) == 2',
    "image('a').tag() == 'b'",
    "resource.Get('v1', 'configmaps', 'a', 'b') != null",
    "object.metadata.name.startswith('a')",
    'object.spec.hostPID',
    'object.spec.?hostPID.orValue(false)',
    'object.spec.?hostPID',
    'object.spec.containers[0].stdin',
    'has(object.spec.os) ? object.spec.hostPID : true',
    'object.spec.containers.map(c, has(c.ports))',
    'object.spec.containers.filter(c, true)[0]',
    'object.spec.containers.all(c, size(c.name))',
    'size(object.spec.containers)',
    "size(object.spec.containers) == '1'",
    'size(object.spec.containers) == 1.0',
    "'a' + 1 == 'a1'",
    '!size(object.spec.containers)',
    "[object.spec.dnsPolicy, 'x'].size() == 2",
    "object.spec.containers.all(c, [c.name, 'x'].size() == 2)",
    "[object.spec.?initContainers.orValue([]), ['x']].size() == 2",
    "{'a': 1, 'b': 'c'}.size() == 2",
    'size(object',
  ].map((expression): [string, object[], string] => [expression, admissionPolicy(expression), expression.slice(0, 2)]),
  [
    'a variable of no known type',
    admissionPolicy('variables.a', variables({ a: 'object.spec.hostPID' })),
    'variables.a',
  ],
  ['a later variable', withSpec(variables({ a: 'variables.b', b: '1' })), 'variables.b'],
  [
    'a variable in a condition',
    withSpec({ ...variables({ a: 'true' }), matchConditions: [{ name: 'a', expression: 'variables.a' }] }),
    'variables.a',
  ],
  ['a message of no known type', withSpec(withMessage('object.metadata.name')), 'object.metadata.name'],
  ['a misspelt key', withSpec({ validations: undefined, validation: [{ expression: 'true' }] }), 'validation'],
  ['a misplaced key', withSpec({ namespaceSelector: {} }), 'namespaceSelector'],
  ["a binding's key", withSpec({ validationActions: ['Deny'] }), 'validationActions'],
  ['no constraints', withSpec({ matchConstraints: undefined }), 'spec'],
  ['no versions', withSpec(matching({ apiVersions: undefined })), 'apiGroups'],
  ['an operation in lower case', withSpec(matching({ operations: ['create'] })), 'create'],
  ['a text for a list', withSpec(matching({ resources: 'pods' })), 'pods'],
  ['an unknown failure policy', withSpec({ failurePolicy: 'Deny' }), 'Deny'],
  ['an unknown action', withBinding({ validationActions: ['Enforce'] }), 'Enforce'],
  ['no action', withBinding({ validationActions: undefined }), 'spec'],
  ['denying and warning', withBinding({ validationActions: ['Deny', 'Warn'] }), 'validationActions'],
  ['no parameterNotFoundAction', withBinding({ paramRef: { name: 'limits' } }), 'paramRef'],
  ['a label that is no string', withBinding({ matchResources: { objectSelector: { matchLabels: { a: 7 } } } }), '7'],
];
