// What the API server and Kyverno each declare to CEL's compiler.
import type { CelEnvironment } from './cel-types';

const words = (text: string): string[] => text.split(' ');

const TYPE_NAMES = 'bool bytes double dyn int list map null_type optional_type string type uint google net kubernetes';
const SHARED = words(`${TYPE_NAMES} optional sets strings lists format ip jsonpatch Object JSONPatch`);
const KYVERNO_LIBRARIES = words(
  'cel math base64 proto regex resource http globalContext image json yaml time x509 gzip hash random user transform',
);

export const API_SERVER: CelEnvironment = {
  name: 'the API server',
  variables: words('object oldObject request namespaceObject authorizer variables'),
  libraries: SHARED,
  lacks: [
    ...KYVERNO_LIBRARIES,
    ...words('isImage parseImageReference parseServiceAccount listObjToMap md5 sha1 sha256'),
    ...words('verifyImageSignatures verifyAttestationSignatures extractPayload'),
  ],
  hidesObjectInRequest: true,
  hidesVariablesFromConditions: true,
};

/** It has the variables of all its kinds, since they gain more with each version. */
export const KYVERNO: CelEnvironment = {
  name: 'Kyverno',
  variables: [...API_SERVER.variables, ...words('params exceptions images attestors attestations ref target')],
  libraries: [...SHARED, ...KYVERNO_LIBRARIES, 'kyverno', 'generator'],
  lacks: [],
};
