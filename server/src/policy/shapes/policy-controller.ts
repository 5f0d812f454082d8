// The ClusterImagePolicy of Sigstore's policy-controller.
import { RESOURCE } from './kind-names';
import { SELECTOR } from './selector';
import { atLeastOne, checked, each, exactlyOne, type PolicyShape, texts } from './shape';

const KEY: PolicyShape = { ...texts('data kms hashAlgorithm'), secretRef: texts('name namespace') };

const CONDITION: PolicyShape = {
  type: 'cue|rego',
  data: 'text',
  configMapRef: texts('name namespace key'),
  remote: texts('url sha256sum'),
  ...each('flag', 'fetchConfigFile includeSpec includeObjectMeta includeTypeMeta'),
};

const IDENTITY = checked(
  texts('issuer issuerRegExp subject subjectRegExp'),
  exactlyOne('issuer', 'issuerRegExp'),
  exactlyOne('subject', 'subjectRegExp'),
);

const AUTHORITY = checked(
  {
    ...texts('name signatureFormat'),
    key: checked(KEY, atLeastOne('data', 'kms', 'secretRef')),
    keyless: { ...texts('url trustRootRef'), 'identities+': [IDENTITY], 'ca-cert': KEY, insecureIgnoreSCT: 'flag' },
    static: { 'action+': 'pass|fail', message: 'text' },
    source: [{ ...texts('oci tagPrefix'), signaturePullSecrets: [texts('name')] }],
    ctlog: texts('url trustRootRef'),
    rfc3161timestamp: texts('trustRootRef'),
    attestations: [{ ...texts('name+ predicateType+'), policy: CONDITION }],
  },
  exactlyOne('key', 'keyless', 'static'),
);

export const CLUSTER_IMAGE_POLICY: PolicyShape = {
  'images+': [texts('glob+')],
  authorities: [AUTHORITY],
  mode: 'enforce|warn',
  match: [{ ...texts('group version'), resource: RESOURCE, selector: SELECTOR }],
  policy: CONDITION,
};
