// The named attestors and attestations of an ImageValidatingPolicy.
import { unsupported } from '../../../images/outcome';
import type { Attestor, EvidenceCheck } from '../../../images/requirement';
import { isUnknown, Unknown } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { PREDICATE_TYPES } from '../../predicate-types';
import { InvalidPolicy, NeedsNewKyverno, type PolicyReader, written } from '../../reader';
import { assertNoStrayField, exactIdentity, type Identity, isOpen } from '../identity';
import {
  assertKnownSigstore,
  byCertificate,
  byKey,
  byNotary,
  certificateSigner,
  checkLogUrl,
  type Identified,
  publicKey,
  type TlogOptions,
} from '../keys';
import { notBundle, notExpired, notLegacyAttestation, notPrehashed, withLogKey } from '../evidence-checks';

/** Throws an `Unknown` if even where the signatures are is not known. */
export function attestorOf(attestor: Value, reader: PolicyReader): Attestor {
  const cosign = written(attestor.get('cosign'));
  const notary = attestor.get('notary');
  const name = `"${attestor.get('name').string}"`;
  if (cosign.isUnset && notary.isUnset) throw new InvalidPolicy('an attestor needs cosign or notary', cosign);
  if (cosign.isUnset) {
    const identified = byNotary(pemOf(notary.get('certs'), reader), pemOf(notary.get('tsaCerts'), reader));
    return { ...identified, forms: 'notary' };
  }

  const prefix = cosign.get('source', 'tagPrefix');
  if (reader.text(prefix)) throw new Unknown('Podmit does not look for signatures under a tag prefix', prefix);

  const identified = reader.attempt(() => ({
    ...identify(cosign, name, reader),
    checks: evidenceChecksOf(cosign, reader),
  }));
  return {
    ...(isUnknown(identified) ? { name: `the attestor ${name}`, signer: identified } : identified),
    forms: 'detected',
    repository: reader.text(cosign.get('source', 'repository')) || undefined,
  };
}

/** Throws an `Unknown` for anything but an in-toto statement. */
export function predicateTypeOf(attestation: Value, reader: PolicyReader): string {
  const referrer = attestation.get('referrer');
  const type = reader.text(attestation.get('intoto', 'type'));
  if (type) return PREDICATE_TYPES.get(type) ?? type;
  if (referrer.isUnset)
    throw new InvalidPolicy('an attestation needs intoto.type or referrer.type', attestation.get('intoto'), {
      missing: true,
    });
  throw new Unknown('Podmit reads in-toto attestations, and not other referrers', referrer);
}

function evidenceChecksOf(cosign: Value, reader: PolicyReader): EvidenceCheck[] {
  const ctlog = cosign.get('ctlog');
  const identities = cosign.get('keyless', 'identities').items;
  const checks = [notPrehashed];
  if (identities.length > 1 || identities.some(isOpen)) checks.push(notBundle);
  if (reader.flag(ctlog.get('insecureIgnoreTlog'))) {
    checks.push(
      notExpired(({ form }) => form === 'bundle' || ctlog.get('tsaCertChain').isSet),
      notLegacyAttestation,
    );
  } else if (ctlog.get('rekorPubKey').isSet) {
    checks.push(withLogKey(reader, reader.text(ctlog.get('rekorPubKey'))));
  }
  const annotations = cosign.get('annotations');
  if (annotations.keys.length > 0) {
    const unknown = new Unknown(
      "Kyverno compares annotations with the layer's, and not with those that were signed",
      annotations,
    );
    reader.report(unknown);
    checks.push(() => unsupported(unknown));
  }
  return checks;
}

function identify(cosign: Value, name: string, reader: PolicyReader): Identified {
  const [keyless, key, certificate] = ['keyless', 'key', 'certificate'].map((kind) => written(cosign.get(kind)));
  if (keyless?.isSet) return byIdentities(keyless, tlogOptionsOf(cosign, reader, true), reader);
  if (key?.isSet) {
    const data = key.get('data');
    const expression = key.get('expression');
    const kms = key.get('kms');
    const text = reader.textOrExpression(data, expression);
    if (!text && kms.isUnset) throw new InvalidPolicy('a key needs data, expression or kms', key, { missing: true });
    const pem = text
      ? publicKey(reader, text, expression.isSet ? expression : data)
      : publicKey(reader, reader.text(kms), kms);
    return byKey(reader, pem, name, key.get('hashAlgorithm'), tlogOptionsOf(cosign, reader, false));
  }
  if (!certificate?.isSet)
    throw new InvalidPolicy('a cosign attestor needs key, keyless or certificate', cosign, { missing: true });
  return byCertificate(
    pemOf(certificate.get('cert'), reader),
    pemOf(certificate.get('certChain'), reader),
    tlogOptionsOf(cosign, reader, false),
  );
}

function pemOf(field: Value, reader: PolicyReader): [string, Value] {
  return [reader.textOrExpression(field.get('value'), field.get('expression')), field];
}

function byIdentities(keyless: Value, tlog: TlogOptions, reader: PolicyReader): Identified {
  const listed = keyless.get('identities');
  const roots = keyless.get('roots');
  if (listed.isUnset) throw new InvalidPolicy('keyless needs a list of identities', keyless, { missing: true });
  assertUnused(keyless.get('additionalExtensions'));
  assertUnused(roots);
  const identities = reader.items(listed).map((identity) => identityOf(identity, reader));
  return {
    name: identities.map(({ name }) => name).join(' or ') || 'any keyless signer',
    signer: certificateSigner('', roots, tlog),
    accepts: (found) => identities.length === 0 || identities.some(({ accepts }) => accepts(found)),
  };
}

function identityOf(identity: Value, reader: PolicyReader): Identity {
  if (written(identity).kind !== 'map') throw new InvalidPolicy('an identity needs a subject and an issuer', identity);
  assertUnused(identity.get('subjectExpression'));
  assertNoStrayField(identity);
  return exactIdentity(reader, identity);
}

/** For a limit on the signer that Kyverno's schema has and its code does not read, so that versions may differ. */
function assertUnused(field: Value): void {
  if (!field.isUnset) throw new Unknown(`not every version of Kyverno heeds ${field.step}`, field);
}

function tlogOptionsOf(cosign: Value, reader: PolicyReader, keyless: boolean): TlogOptions {
  const ctlog = cosign.get('ctlog');
  const requireLog = !reader.flag(ctlog.get('insecureIgnoreTlog'));
  const requireSct = !reader.flag(ctlog.get('insecureIgnoreSCT'));
  if (requireLog && ctlog.isSet) checkLogUrl(ctlog.get('url'), ctlog);
  if (!requireLog && ctlog.get('url').isUnset)
    reader.report(new NeedsNewKyverno('ctlog needs a url even if the log is ignored', ctlog));
  if (keyless || requireLog) {
    const material = ['rekorPubKey', 'ctLogPubKey', 'tsaCertChain'].map((key) => ctlog.get(key));
    const roots = [cosign.get('tuf', 'mirror'), cosign.get('trustedRoot')];
    assertKnownSigstore(reader, [...material, ...roots], requireLog ? ctlog.get('url') : undefined);
  }
  return { requireLog, requireSct };
}
