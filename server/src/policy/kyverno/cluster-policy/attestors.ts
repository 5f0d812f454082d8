// The attestor sets of a `verifyImages` entry.
import type { Attestor, Forms, Requirement } from '../../../images/requirement';
import { isUnknown, Unknown } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { InvalidPolicy, NeedsNewKyverno, orUnsupported, type PolicyReader, written } from '../../reader';
import { notExpired, notPrehashed, withLogKey } from '../evidence-checks';
import { assertNoStrayField, exactIdentity, isOpen, wildcardIdentity } from '../identity';
import {
  assertKnownSigstore,
  byCertificate,
  byKey,
  byNotary,
  certificateSigner,
  checkLogUrl,
  digestAlgorithmOf,
  exportedKey,
  type Identified,
  placeOf,
  publicKey,
  secretKey,
  splitKeys,
  type TlogOptions,
} from '../keys';

/** The settings of an entry of `verifyImages` that apply to all of its attestors. */
export interface Setting {
  readonly reader: PolicyReader;
  readonly entry: Value;
  readonly forms: Forms;
  /** The attestors vouch for an attestation. Kyverno then neither splits keys nor follows nested sets. */
  readonly attesting: boolean;
  readonly requirement: (attestor: Attestor) => Requirement;
}

const KINDS = ['keys', 'certificates', 'keyless', 'attestor'];

export function attestorSet(set: Value, setting: Setting): Requirement {
  const { reader } = setting;
  return orUnsupported(reader, () => {
    const entries = reader.items(set.get('entries'));
    const count = written(set.get('count'));
    if (entries.length === 0)
      throw new InvalidPolicy('an attestor set needs at least one entry', set.get('entries'), { missing: true });
    // The schema does not reach into a nested set, where 0 then means all.
    const least = set.path.includes('attestor') ? 0 : 1;
    if (count.isSet && !(Number.isInteger(count.number) && Number(count.number) >= least)) {
      reader.report(new InvalidPolicy(`count must be a whole number, ${least} or more`, count));
    } else if (Number(count.number) > entries.length) {
      reader.report(
        new InvalidPolicy(`count cannot exceed the number of entries, ${entries.length}`, count, { missing: true }),
      );
    }
    const of = entries.flatMap((entry) => requirementsOf(entry, setting));
    return { type: 'at-least', count: Number(count.number) >= 1 ? Number(count.number) : of.length, of };
  });
}

/** The entry's own `key` or `issuer`, from before there were attestors. */
export function oldAttestor(setting: Setting): Requirement | undefined {
  const { entry, reader } = setting;
  const key = entry.get('key');
  const issuer = entry.get('issuer');
  if (key.isUnset && issuer.isUnset) return undefined;
  const of = key.isUnset
    ? [requirementOf(entry, setting, () => keyless(entry, undefined, setting))]
    : keyRequirements(entry, entry, key, setting);
  if (key.isUnset && entry.get('roots').isUnset) {
    const why = 'the old issuer field needs roots beside it. Use a keyless attestor with rekor.url instead';
    return orUnsupported(reader, () => {
      throw new InvalidPolicy(why, issuer, { missing: true });
    });
  }
  return { type: 'at-least', count: of.length, of };
}

/** An attestation with no attestors may be by anyone whom Fulcio has certified. */
export function anyone(setting: Setting): Requirement {
  const { entry, reader } = setting;
  const roots = entry.get('roots');
  const old = [entry.get('key'), entry.get('issuer')].find(({ isSet }) => isSet);
  if (old) {
    const why = `beside attestations it ignores the old ${old.step} field, and accepts any keyless signer. Give each attestation its own attestors`;
    reader.report(new InvalidPolicy(why, old, { missing: true, mode: 'audit' }));
  }
  return requirementOf(entry, setting, () => ({
    name: 'any keyless signer',
    signer: certificateSigner(reader.text(roots), roots, { requireLog: true, requireSct: false }),
  }));
}

function requirementsOf(attestor: Value, setting: Setting): Requirement[] {
  const { attesting } = setting;
  const given = KINDS.map((kind) => attestor.get(kind)).filter(({ isUnset }) => !isUnset);
  const [body] = given;
  if (body?.step === 'keys' && given.length === 1)
    return keyRequirements(attestor, body, body.get('publicKeys'), setting);
  if (body?.step === 'attestor' && given.length === 1 && !attesting) return [attestorSet(body, setting)];
  const identify = (): Identified => {
    written(attestor);
    if (!body || given.length > 1) {
      throw new InvalidPolicy(`an attestor needs exactly one of ${KINDS.join(', ')}`, given[1] ?? attestor, {
        missing: !body,
      });
    }
    if (written(body).step === 'attestor')
      throw new Unknown('Kyverno does not follow nested sets in an attestation', body);
    if (body.step === 'certificates')
      return withChecks(certificates(body, attestor.get('signatureAlgorithm'), setting), body, setting);
    assertNoStrayField(body, ['rekor', 'ctlog', 'roots', 'additionalExtensions']);
    const rekor = body.get('rekor');
    if (!rekor.isUnset || body.get('roots').isUnset) checkLogUrl(rekor.get('url'), rekor.isSet ? rekor : body);
    return withChecks(keyless(body, body.get('additionalExtensions'), setting), body, setting);
  };
  return [requirementOf(attestor, setting, identify)];
}

/** Several keys in one text are several entries of the set. */
function keyRequirements(attestor: Value, keys: Value, field: Value, setting: Setting): Requirement[] {
  const { reader, attesting } = setting;
  const text = reader.attempt(() => reader.text(field));
  const texts = isUnknown(text) ? [text] : splitKeys(text).slice(0, attesting ? 1 : undefined);
  return texts.map((one, index) =>
    requirementOf(attestor, setting, () => {
      if (isUnknown(one)) throw one;
      const pem = one ? publicKey(reader, one, field) : storedKey(keys, reader);
      const name = `${texts.length > 1 ? `number ${index + 1} ` : ''}in ${keys === setting.entry ? 'the rule' : placeOf(attestor)}`;
      if (setting.forms === 'bundles')
        reader.report(new NeedsNewKyverno('a rule of type SigstoreBundle takes no key', keys));
      return withChecks(
        byKey(reader, pem, name, keys.get('signatureAlgorithm'), tlogOptionsOf(keys, setting)),
        keys,
        setting,
      );
    }),
  );
}

function storedKey(keys: Value, reader: PolicyReader): string {
  const secret = written(keys.get('secret'));
  const kms = keys.get('kms');
  if (secret.isSet)
    return secretKey(reader, reader.text(secret.get('namespace')), reader.text(secret.get('name')), secret);
  const reference = reader.text(kms);
  if (!reference) throw new InvalidPolicy('keys needs publicKeys, secret or kms', keys, { missing: true });
  if (reference.startsWith('k8s://')) return publicKey(reader, reference, kms);
  return exportedKey(reader, reference, kms);
}

function certificates(body: Value, algorithm: Value, setting: Setting): Identified {
  const { reader, forms } = setting;
  const cert = body.get('cert');
  const chain = body.get('certChain');
  if (forms === 'bundles') throw new Unknown('a rule of type SigstoreBundle does not use certificates', body);
  if (forms === 'notary') return byNotary([`${reader.text(cert)}\n${reader.text(chain)}`, cert.isSet ? cert : chain]);
  // Kyverno heeds the entry's algorithm only for a certificate without a chain.
  const digestAlgorithm = chain.isUnset ? digestAlgorithmOf(reader, algorithm) : undefined;
  return byCertificate(
    [reader.text(cert), cert],
    [reader.text(chain), chain],
    tlogOptionsOf(body, setting),
    digestAlgorithm,
  );
}

function keyless(body: Value, extensions: Value | undefined, setting: Setting): Identified {
  const { reader, forms } = setting;
  const tlog = tlogOptionsOf(body, setting);
  const roots = body.get('roots');
  if (forms !== 'bundles') {
    const signer = certificateSigner(reader.text(roots), roots, tlog);
    return { ...wildcardIdentity(reader, body, extensions), signer };
  }
  if (isOpen(body)) throw new Unknown('a rule of type SigstoreBundle needs both a subject and an issuer', body);
  return { ...exactIdentity(reader, body), signer: certificateSigner('', roots, { ...tlog, requireSct: false }) };
}

function withChecks(identified: Identified, body: Value, setting: Setting): Identified {
  const { reader, forms } = setting;
  const { requireLog, requireSct } = tlogOptionsOf(body, setting);
  const ctlog = body.get('ctlog');
  const logKeys = [
    ...(requireLog ? [body.get('rekor', 'pubkey')] : []),
    ...(requireSct && body.step === 'keyless' ? [ctlog.get('pubkey')] : []),
  ];
  const pems = forms === 'bundles' ? [] : logKeys.map((field) => reader.text(field)).filter(Boolean);
  const heedsTimestamp = (): boolean => (forms === 'bundles' ? requireSct : ctlog.get('tsaCertChain').isSet);
  const checks = [
    notPrehashed,
    ...pems.map((pem) => withLogKey(reader, pem)),
    ...(requireLog ? [] : [notExpired(heedsTimestamp)]),
  ];
  return { ...identified, checks };
}

function tlogOptionsOf(body: Value, { reader, forms }: Setting): TlogOptions {
  const rekor = body.get('rekor');
  const ctlog = body.get('ctlog');
  const requireLog = !reader.flag(rekor.get('ignoreTlog'));
  const requireSct = !reader.flag(ctlog.get('ignoreSCT'));
  // For bundles, Kyverno reads ignoreSCT as "needs no trusted time", and the log is what gives a key one.
  if (forms === 'bundles') return { requireLog: requireLog || (requireSct && body.step === 'keys'), requireSct };
  const used = [
    ...(requireLog ? [rekor.get('pubkey')] : []),
    ...(requireSct && body.step !== 'keys' ? [ctlog.get('pubkey')] : []),
    ctlog.get('tsaCertChain'),
  ];
  assertKnownSigstore(reader, used, requireLog ? rekor.get('url') : undefined);
  return { requireLog, requireSct };
}

/** An attestor that cannot be identified still fails an image that has no signature at all. */
function requirementOf(attestor: Value, setting: Setting, identify: () => Identified): Requirement {
  const { reader, entry, forms, requirement } = setting;
  return orUnsupported(reader, () => {
    const identified = reader.attempt(identify);
    const who = isUnknown(identified) ? { name: `the signer in ${placeOf(attestor)}`, signer: identified } : identified;
    if (forms === 'notary') reportIgnored([entry, attestor], reader);
    if (forms === 'bundles' || forms === 'notary') return requirement({ ...who, forms });
    const repository = reader.text(attestor.get('repository')) || reader.text(entry.get('repository')) || undefined;
    const annotations = reader.textMap((attestor.get('annotations').isUnset ? entry : attestor).get('annotations'));
    return requirement({ ...who, forms, repository, annotations });
  });
}

/** Kyverno seeks a Notary signature only beside the image, and does not read its annotations. */
function reportIgnored(holders: readonly Value[], reader: PolicyReader): void {
  const fields = holders.flatMap((holder) => [holder.get('annotations'), holder.get('repository')]);
  for (const field of fields.filter(({ keys, string }) => keys.length > 0 || string)) {
    const why = `it ignores ${field.step} in a rule of type Notary. Remove that field`;
    reader.report(new InvalidPolicy(why, field, { missing: true, mode: 'audit' }));
  }
}
