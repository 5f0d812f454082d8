// What the authorities of a ClusterImagePolicy ask of an image.
import { fail, pass, unsupported } from '../../images/outcome';
import { allOf, anyOf, type Attestor, type EvidenceCheck, type Requirement, settled } from '../../images/requirement';
import { atField, isUnknown, Unknown } from '../../kubernetes/tristate';
import { formatPath, type Value } from '../../yaml/value';
import { notExpired } from '../kyverno/evidence-checks';
import { exactIdentity } from '../kyverno/identity';
import { assertKnownSigstore, byKey, exportedKey, type Identified, isPublicKey, splitKeys } from '../kyverno/keys';
import { PREDICATE_TYPES } from '../predicate-types';
import { InvalidPolicy, orUnsupported, type PolicyReader, written } from '../reader';
import { dataOf } from '../resources';
import { settingsOf } from './settings';

/** Any one authority is enough. The policy's own condition is then evaluated on what they found. */
export function requirementOf(spec: Value, reader: PolicyReader): Requirement {
  const vouched = orUnsupported(reader, () => {
    const field = spec.get('authorities');
    const authorities = reader.items(field);
    if (authorities.length > 0)
      return anyOf(authorities.map((one) => orUnsupported(reader, () => ofAuthority(one, reader))));
    if (settingsOf(reader.project).needsAuthorities) throw new InvalidPolicy('it needs at least one authority', field);
    return settled(fail('other-signer', 'It has no authority. Add one.'));
  });
  const condition = conditionIn(spec, reader);
  return condition ? allOf([vouched, settled(unsupported(condition))]) : vouched;
}

function conditionIn(holder: Value, reader: PolicyReader): Unknown | undefined {
  const field = holder.get('policy');
  if (field.isUnset) return undefined;
  reader.attempt(() => reader.choice(field.get('type'), ['cue', 'rego']));
  const unknown = new Unknown("Podmit does not evaluate a ClusterImagePolicy's conditions in CUE or Rego", field);
  reader.report(unknown);
  return unknown;
}

/** The one of these keys that is set. An empty text counts as unset, as in Go. */
function oneOf<const T extends string>(holder: Value, what: string, keys: readonly T[]): T {
  const isGiven = (field: Value): boolean => !written(field).isUnset && field.string !== '';
  const [key, second] = keys.filter((name) => isGiven(written(holder).get(name)));
  if (key && !second) return key;
  const field = second ? holder.get(second) : holder;
  throw new InvalidPolicy(`${what} needs exactly one of ${keys.join(', ')}`, field, { missing: !second });
}

function ofAuthority(authority: Value, reader: PolicyReader): Requirement {
  const type = oneOf(authority, 'an authority', ['key', 'keyless', 'static']);
  if (type === 'static') return ofStatic(authority, reader);

  const format = authority.get('signatureFormat');
  const isBundle = reader.text(format) === 'bundle';
  const attestations = reader.items(authority.get('attestations'));
  if (isBundle && type === 'key')
    return settled(fail('format', 'With signatureFormat: bundle, policy-controller takes no key. Use keyless.'));
  if (isBundle && attestations.length === 0)
    throw new Unknown('policy-controller may read only attestations from a bundle, and none is named', format);

  const identified = reader.attempt(() =>
    type === 'key' ? byKeys(authority, reader) : [byIdentities(authority, isBundle, reader)],
  );
  const signers: Identified[] = isUnknown(identified) ? [{ name: nameOf(authority), signer: identified }] : identified;
  const repository = repositoryOf(authority.get('source'), reader);
  const inForm = formCheck(isBundle, settingsOf(reader.project).readsReferrers);
  const attestors = signers.map((one): Attestor => ({
    ...one,
    repository,
    forms: 'all',
    checks: [inForm, ...(one.checks ?? [])],
  }));
  // Of several keys in one text, any may have signed, but each must have attested.
  return attestations.length === 0
    ? anyOf(attestors.map((attestor) => ({ type: 'signature', attestor })))
    : allOf(attestations.flatMap((one) => attestors.map((attestor) => ofAttestation(one, attestor, reader))));
}

function ofStatic(authority: Value, reader: PolicyReader): Requirement {
  for (const key of ['attestations', 'source', 'ctlog', 'rfc3161timestamp']) {
    const field = authority.get(key);
    if (field.isSet && (field.kind !== 'list' || field.items.length > 0))
      throw new InvalidPolicy(`a static authority takes no ${key}`, field);
  }
  const field = authority.get('static', 'action');
  const action = reader.choice(field, ['pass', 'fail']);
  if (!action) throw new InvalidPolicy('a static authority needs an action', field);
  const message = reader.text(authority.get('static', 'message')).trim().replace(/\.$/, '');
  const refusal = fail('other-signer', `A static authority disallows it${message ? `: ${message}` : ''}.`);
  return settled(action === 'pass' ? pass() : { ...refusal, field });
}

function ofAttestation(attestation: Value, attestor: Attestor, reader: PolicyReader): Requirement {
  const [, type = ''] = ['name', 'predicateType'].map((key) => {
    const text = reader.text(attestation.get(key));
    if (!text) throw new InvalidPolicy(`an attestation needs a ${key}`, attestation.get(key));
    return text;
  });
  const condition = conditionIn(attestation, reader);
  const test = condition && (() => unsupported(condition));
  return { type: 'attestation', attestor, predicateType: PREDICATE_TYPES.get(type) ?? type, test };
}

function repositoryOf(sources: Value, reader: PolicyReader): string | undefined {
  const [source, second] = reader.items(sources);
  if (second) throw new InvalidPolicy('an authority takes only one source', second);
  if (!source) return undefined;
  const prefix = source.get('tagPrefix');
  if (reader.text(prefix)) throw new Unknown('Podmit does not look for signatures under a tag prefix', prefix);
  return reader.text(source.get('oci')) || undefined;
}

function nameOf(authority: Value): string {
  return authority.get('name').string ?? formatPath(authority.path.slice(-2));
}

function byKeys(authority: Value, reader: PolicyReader): Identified[] {
  const key = authority.get('key');
  const type = oneOf(key, 'a key', ['data', 'kms', 'secretRef']);
  const field = key.get(type);
  const text =
    type === 'secretRef'
      ? atField(field, () => keyInSecret(field, reader))
      : type === 'kms'
        ? exportedKey(reader, reader.text(field), field)
        : reader.text(field);
  const requireLog = namesLog(authority);
  if (requireLog) assertKnownRoots(authority, reader);
  return splitKeys(text).map((pem) => {
    if (!isPublicKey(pem))
      throw new InvalidPolicy('the key is not a valid PEM public key. Paste all of it, with its line breaks', field);
    const name = `of ${nameOf(authority)}`;
    return byKey(reader, pem.trim(), name, key.get('hashAlgorithm'), { requireLog, requireSct: false });
  });
}

/** The Secret is in the controller's own namespace, and its one entry may have any name. */
function keyInSecret(reference: Value, reader: PolicyReader): string {
  const name = reader.text(reference.get('name'));
  const namespace = reader.text(reference.get('namespace')) || settingsOf(reader.project).namespace;
  const [encoded = '', ...others] = Object.values(dataOf(reader.project, 'Secret', namespace, name));
  const pem = Buffer.from(encoded, 'base64').toString();
  if (others.length === 0 && splitKeys(pem).every(isPublicKey)) return pem;
  throw new Unknown(`the Secret ${name} must have a public key as its only entry`);
}

function byIdentities(authority: Value, isBundle: boolean, reader: PolicyReader): Identified {
  const keyless = authority.get('keyless');
  const listed = keyless.get('identities');
  const identities = reader.items(listed).map((identity) => {
    for (const key of ['issuer', 'subject']) oneOf(identity, 'an identity', [key, `${key}RegExp`]);
    return exactIdentity(reader, identity);
  });
  if (identities.length === 0) throw new InvalidPolicy('keyless needs a list of identities', listed);
  if (keyless.get('ca-cert').isSet)
    throw new Unknown(
      'policy-controller takes its authorities from a TrustRoot, not from ca-cert',
      keyless.get('ca-cert'),
    );
  assertKnownRoots(authority, reader);

  const isTimestamped = authority.get('rfc3161timestamp').isSet;
  const isPublic = keyless.get('trustRootRef').isUnset && authority.get('ctlog').isUnset;
  const requireLog = !isTimestamped && (isBundle || isPublic || namesLog(authority));
  const checks = requireLog ? [] : [notExpired(() => isTimestamped, 'rfc3161timestamp')];
  if (isBundle && identities.length > 1)
    checks.push(() =>
      fail('format', 'For a bundle, an authority takes one identity. Give each an authority of its own.'),
    );
  return {
    name: identities.map(({ name }) => name).join(' or '),
    signer: { type: 'certificate', requireLog, requireSct: !reader.flag(keyless.get('insecureIgnoreSCT')) },
    accepts: (found) => identities.some(({ accepts }) => accepts(found)),
    checks,
  };
}

/** A timestamp authority takes the place of the log. */
function namesLog(authority: Value): boolean {
  const isNamed = ['url', 'trustRootRef'].some((key) => !authority.get('ctlog', key).isUnset);
  return isNamed && authority.get('rfc3161timestamp', 'trustRootRef').isUnset;
}

function assertKnownRoots(authority: Value, reader: PolicyReader): void {
  const roots = ['keyless', 'ctlog', 'rfc3161timestamp'].map((key) => authority.get(key, 'trustRootRef'));
  assertKnownSigstore(reader, roots, authority.get('ctlog', 'url'));
}

/** Valid evidence counts only in the form that the authority reads. */
function formCheck(isBundle: boolean, readsReferrers: boolean): EvidenceCheck {
  return ({ form, role }, { isPrehashed }) => {
    const refuse = (why: string): ReturnType<EvidenceCheck> => fail('format', `The ${role} is valid, but ${why}.`);
    if (isPrehashed) return refuse('policy-controller cannot verify what cosign signs with an Ed25519 key');
    if (isBundle)
      return form === 'bundle' ? undefined : refuse('the authority reads only bundles. Attest with cosign 3');
    if (form === 'bundle')
      return refuse(
        'the authority does not read Sigstore bundles. Run "cosign sign --new-bundle-format=false" as well',
      );
    return form === 'legacy-tag' || readsReferrers
      ? undefined
      : refuse('it is stored as an OCI 1.1 referrer, where policy-controller looks only with enable-oci11');
  };
}
