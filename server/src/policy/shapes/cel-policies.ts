// Kyverno's kinds of the group policies.kyverno.io, as their definitions in 1.19 have them.
import { KYVERNO } from '../../expressions/cel-environments';
import type { Value } from '../../yaml/value';
import { InvalidPolicy } from '../reader';
import { cel } from './expression';
import { ACTIONS, expressionLists, FAILURE_POLICY, matchResources } from './kubernetes';
import { CREDENTIALS, TIMEOUT } from './kyverno';
import { TEXT_MAP } from './selector';
import { checked, each, type MapShape, foreign, isEmpty, type PolicyShape, texts } from './shape';

const { matchConditions, variables, validations, auditAnnotations, mutations } = expressionLists(KYVERNO);
const EXPRESSION = cel(KYVERNO);
const SWITCH: PolicyShape = { enabled: 'flag' };
const EVALUATION: MapShape = { mode: 'text', ...each(SWITCH, 'admission background') };

const POLICY: MapShape = {
  matchConstraints: matchResources(''),
  matchConditions,
  variables,
  auditAnnotations,
  failurePolicy: FAILURE_POLICY,
  webhookConfiguration: { timeoutSeconds: TIMEOUT },
  evaluation: EVALUATION,
  autogen: {
    podControllers: { controllers: ['text'] },
    ...each(SWITCH, 'validatingAdmissionPolicy mutatingAdmissionPolicy'),
  },
  ...each(foreign('This kind has validationActions'), 'validationFailureAction failureAction'),
};

function hasResourceRules(spec: Value): InvalidPolicy | undefined {
  const rules = spec.get('matchConstraints', 'resourceRules');
  const why = 'matchConstraints needs at least one resource rule';
  // Other modes are for plain JSON, or for the requests of a proxy.
  const mode = spec.get('evaluation', 'mode');
  return (mode.isUnset || mode.string === 'Kubernetes') && isEmpty(rules)
    ? new InvalidPolicy(why, rules, { missing: true })
    : undefined;
}

export const VALIDATING_POLICY = checked({ ...POLICY, validations, validationActions: ACTIONS }, hasResourceRules);

export const MUTATING_POLICY = checked(
  {
    ...POLICY,
    mutations,
    reinvocationPolicy: 'Never|IfNeeded',
    evaluation: { ...EVALUATION, mutateExisting: SWITCH, ...each('flag', 'skipBackgroundRequests useServerSideApply') },
    ...each('any', 'targetMatchConstraints targetMatchConditions'),
  },
  hasResourceRules,
);

const COMPUTED: PolicyShape = { value: 'text', expression: EXPRESSION };
const COSIGN: PolicyShape = {
  key: { ...texts('data kms hashAlgorithm'), expression: EXPRESSION },
  keyless: {
    'identities!': [{ ...texts('issuer issuerRegExp subject subjectRegExp'), subjectExpression: EXPRESSION }],
    roots: 'text',
    additionalExtensions: TEXT_MAP,
  },
  certificate: each(COMPUTED, 'cert certChain'),
  ctlog: {
    ...texts('url rekorPubKey ctLogPubKey tsaCertChain'),
    ...each('flag', 'insecureIgnoreTlog insecureIgnoreSCT'),
  },
  source: { ...texts('repository tagPrefix'), PullSecrets: [texts('name')] },
  tuf: { mirror: 'text', root: texts('data path') },
  trustedRoot: COMPUTED,
  annotations: TEXT_MAP,
};

export const IMAGE_VALIDATING_POLICY = checked(
  {
    ...POLICY,
    'validations!': validations,
    validationActions: ACTIONS,
    attestors: [{ 'name!': 'text', cosign: COSIGN, notary: each(COMPUTED, 'certs tsaCerts') }],
    attestations: [{ 'name!': 'text', ...each(texts('type!'), 'intoto referrer') }],
    matchImageReferences: [{ glob: 'text', expression: EXPRESSION }],
    images: variables,
    credentials: CREDENTIALS,
    validationConfigurations: each('flag', 'mutateDigest verifyDigest required'),
  },
  hasResourceRules,
);

export const CEL_EXCEPTION: PolicyShape = {
  'policyRefs!': [texts('kind! name!')],
  matchConditions,
  ...each(['text'], 'images allowedValues'),
  ...texts('evaluationMode expiresAt'),
  properties: TEXT_MAP,
  reportResult: 'skip|pass',
};
