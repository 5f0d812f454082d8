// Kyverno's kinds of the group kyverno.io, as their definitions in 1.19 have them.
import { KYVERNO } from '../../expressions/cel-environments';
import { operatorNamed } from '../../expressions/operators';
import { LEVELS } from '../../kubernetes/standard';
import type { Value } from '../../yaml/value';
import { CONTROLS } from '../kyverno/cluster-policy/pod-security';
import { mistakeInPatch, mistakeInVariables } from '../kyverno/cluster-policy/refusals';
import { InvalidPolicy } from '../reader';
import { comesLater } from './check';
import { KIND } from './kind-names';
import { expressionLists, FAILURE_POLICY } from './kubernetes';
import { CREDENTIALS, TIMEOUT } from './kyverno';
import { SELECTOR, TEXT_MAP } from './selector';
import { atMostOne, checked, each, exactlyOne, type MapShape, oneOf, type PolicyShape, texts, unique } from './shape';

const CEL = expressionLists(KYVERNO);

const FILTER: MapShape = {
  resources: {
    kinds: [KIND],
    name: 'text',
    ...each(['text'], 'names namespaces'),
    annotations: TEXT_MAP,
    ...each(SELECTOR, 'selector namespaceSelector'),
    operations: ['CREATE|UPDATE|DELETE|CONNECT'],
  },
  ...each(['text'], 'roles clusterRoles'),
  subjects: [texts('kind! name! namespace apiGroup')],
};
const MATCH = checked({ ...FILTER, ...each([FILTER], 'any all') }, atMostOne('any', 'all', 'resources'));

const CONDITION: PolicyShape = { ...each('any', 'key value'), operator: checked('text', isOperator), message: 'text' };
const ANY_ALL: PolicyShape = each([CONDITION], 'any all');
/** A plain list is the older spelling of `all`. */
const CONDITIONS: PolicyShape = ({ kind }) => (kind === 'list' ? [CONDITION] : ANY_ALL);
const DENY: PolicyShape = { conditions: CONDITIONS };

function isOperator(field: Value): InvalidPolicy | undefined {
  const { string: name = '' } = field;
  return comesLater(field) || operatorNamed(name)
    ? undefined
    : new InvalidPolicy(`there is no operator ${name}`, field);
}

const CONTEXT: PolicyShape = [
  {
    'name!': 'text',
    configMap: texts('name! namespace'),
    variable: { ...each('any', 'value default'), jmesPath: 'text' },
    globalReference: texts('name! jmesPath'),
    imageRegistry: { ...texts('reference! jmesPath'), imageRegistryCredentials: CREDENTIALS },
    apiCall: {
      ...texts('urlPath jmesPath'),
      method: 'GET|POST',
      default: 'any',
      data: [{ 'key!': 'text', value: 'any' }],
      service: { ...texts('url! caBundle'), headers: [texts('key! value!')] },
    },
  },
];

const LOGS: MapShape = {
  rekor: { ...texts('url pubkey'), ignoreTlog: 'flag' },
  ctlog: { ...texts('pubkey tsaCertChain'), ignoreSCT: 'flag' },
};
const ATTESTOR_SET: PolicyShape = {
  count: 'integer',
  entries: [
    {
      keys: { ...texts('publicKeys kms signatureAlgorithm'), secret: texts('name! namespace!'), ...LOGS },
      certificates: { ...texts('cert certChain'), ...LOGS },
      keyless: { ...texts('issuer issuerRegExp subject subjectRegExp roots'), additionalExtensions: TEXT_MAP, ...LOGS },
      attestor: ({ kind }) => (kind === 'map' ? ATTESTOR_SET : 'any'),
      annotations: TEXT_MAP,
      ...texts('repository signatureAlgorithm'),
    },
  ],
};

const ACTION = 'Audit|Enforce';
const OLD_ACTION = 'Audit|Enforce|audit|enforce';
const OVERRIDES: PolicyShape = [{ action: OLD_ACTION, namespaces: ['text'], namespaceSelector: SELECTOR }];

const IMAGE_ENTRY: PolicyShape = {
  ...texts('image key issuer subject roots repository'),
  ...each(['text'], 'imageReferences skipImageReferences'),
  ...each('flag', 'mutateDigest verifyDigest required useCache cosignOCI11'),
  ...each(TEXT_MAP, 'annotations additionalExtensions'),
  type: 'Cosign|SigstoreBundle|Notary',
  failureAction: ACTION,
  attestors: [ATTESTOR_SET],
  attestations: [{ ...texts('name type predicateType'), attestors: [ATTESTOR_SET], conditions: [ANY_ALL] }],
  validate: { message: 'text', deny: DENY },
  imageRegistryCredentials: CREDENTIALS,
};

const EXCLUSIONS: PolicyShape = [
  { 'controlName!': oneOf(Object.keys(CONTROLS)), restrictedField: 'text', ...each(['text'], 'images values') },
];
const LOOP: MapShape = { list: 'text', context: CONTEXT, preconditions: CONDITIONS };
const PATTERNS: MapShape = { ...each('any', 'pattern anyPattern'), deny: DENY };
const VALIDATE_EACH: PolicyShape = { ...LOOP, ...PATTERNS, elementScope: 'flag', foreach: () => [VALIDATE_EACH] };

const VALIDATE: MapShape = {
  ...PATTERNS,
  foreach: [VALIDATE_EACH],
  podSecurity: { level: oneOf(LEVELS), version: 'text', exclude: EXCLUSIONS },
  cel: {
    expressions: CEL.validations,
    variables: CEL.variables,
    auditAnnotations: CEL.auditAnnotations,
    paramKind: texts('apiVersion kind'),
    paramRef: { ...texts('name namespace'), selector: SELECTOR, parameterNotFoundAction: 'Allow|Deny' },
    generate: 'flag',
  },
  ...each('any', 'manifests assert'),
  message: 'text',
  failureAction: ACTION,
  failureActionOverrides: OVERRIDES,
  allowExistingViolations: 'flag',
};
const CHECKS = ['pattern', 'anyPattern', 'deny', 'foreach', 'podSecurity', 'cel', 'manifests', 'assert'];

const PATCHES: MapShape = { patchStrategicMerge: 'any', patchesJson6902: 'text' };
const MUTATE_EACH: PolicyShape = { ...LOOP, ...PATCHES, order: 'Ascending|Descending', foreach: () => [MUTATE_EACH] };

const RULE = checked(
  {
    'name+': 'text',
    'match!': MATCH,
    exclude: MATCH,
    context: CONTEXT,
    preconditions: CONDITIONS,
    celPreconditions: CEL.matchConditions,
    validate: ({ keys }) => (keys.length === 0 ? VALIDATE : checked(VALIDATE, exactlyOne(...CHECKS))),
    mutate: {
      ...PATCHES,
      patchesJson6902: checked('text', mistakeInPatch),
      foreach: [MUTATE_EACH],
      targets: ['any'],
      mutateExistingOnPolicyUpdate: 'flag',
    },
    verifyImages: [IMAGE_ENTRY],
    generate: 'any',
    imageExtractors: { '*': [texts('path! key name value jmesPath')] },
    reportProperties: TEXT_MAP,
    skipBackgroundRequests: 'flag',
  },
  exactlyOne('validate', 'mutate', 'verifyImages', 'generate'),
  mistakeInVariables,
);

export const CLUSTER_POLICY: PolicyShape = {
  rules: checked([RULE], unique('name')),
  applyRules: 'All|One',
  validationFailureAction: OLD_ACTION,
  validationFailureActionOverrides: OVERRIDES,
  failurePolicy: FAILURE_POLICY,
  webhookTimeoutSeconds: TIMEOUT,
  webhookConfiguration: {
    failurePolicy: FAILURE_POLICY,
    timeoutSeconds: TIMEOUT,
    matchConditions: CEL.matchConditions,
  },
  ...each('flag', 'admission background emitWarning schemaValidation useServerSideApply'),
  ...each('flag', 'generateExisting generateExistingOnPolicyUpdate mutateExistingOnPolicyUpdate'),
};

export const EXCEPTION: PolicyShape = {
  'exceptions!': [{ 'policyName!': 'text', 'ruleNames!': ['text'] }],
  'match!': MATCH,
  conditions: ANY_ALL,
  podSecurity: EXCLUSIONS,
  background: 'flag',
};
