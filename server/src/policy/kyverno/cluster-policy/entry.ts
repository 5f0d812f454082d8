// One entry of a rule's `verifyImages`.
import { allOf, type AttestationRequirement, type Forms, type Requirement } from '../../../images/requirement';
import { Unknown } from '../../../kubernetes/tristate';
import type { Value } from '../../../yaml/value';
import { InvalidPolicy, orUnsupported, type PolicyReader } from '../../reader';
import { anyone, attestorSet, oldAttestor, type Setting } from './attestors';

/** Makes the test that the statements of one item of `attestations` must pass. */
export type Tester = (attestation: Value, predicateType: string) => AttestationRequirement['test'];

/** Throws an `Unknown` when the patterns cannot be read. */
export function patternsOf(entry: Value, reader: PolicyReader): string[] {
  const patterns = [...reader.texts(entry.get('imageReferences')), reader.text(entry.get('image'))].filter(Boolean);
  if (patterns.length === 0)
    throw new InvalidPolicy('verifyImages needs imageReferences', entry.get('imageReferences'), { missing: true });
  return patterns;
}

/** The three switches are on unless they are turned off. One that cannot be read is left at that default. */
export function switchOf(
  entry: Value,
  name: 'mutateDigest' | 'verifyDigest' | 'required',
  reader: PolicyReader,
): boolean {
  return reader.attempt(() => reader.flag(entry.get(name), true)) !== false;
}

/** Nothing for an entry that asks for neither signatures nor attestations. */
export function requirementOf(entry: Value, reader: PolicyReader, tester?: Tester): Requirement | undefined {
  const asks = ['attestors', 'attestations'].some((key) =>
    entry.get(key).kind !== 'list' ? !entry.get(key).isUnset : entry.get(key).items.length > 0,
  );
  if (!asks && entry.get('key').isUnset && entry.get('issuer').isUnset) return undefined;
  return orUnsupported(reader, () => {
    const forms = formsOf(entry, reader);
    const signing: Setting = {
      reader,
      entry,
      forms,
      attesting: false,
      requirement: (attestor) => ({ type: 'signature', attestor }),
    };
    const attestations = reader.items(entry.get('attestations'));
    // Kyverno means to apply the old fields to the attestations, but loses them on the way.
    const old = attestations.length === 0 ? oldAttestor(signing) : undefined;
    return allOf([
      ...reader.items(entry.get('attestors')).map((set) => attestorSet(set, signing)),
      ...(old ? [old] : []),
      ...attestations.map((attestation) => orUnsupported(reader, () => attested(attestation, signing, tester))),
    ]);
  });
}

function attested(attestation: Value, signing: Setting, tester?: Tester): Requirement {
  const { reader, forms } = signing;
  const predicateType = reader.text(attestation.get('type')) || reader.text(attestation.get('predicateType'));
  if (!predicateType)
    throw new InvalidPolicy('an attestation needs a type', attestation.get('type'), { missing: true });
  const common = {
    type: 'attestation',
    predicateType,
    exclusive: forms !== 'bundles',
    test: tester?.(attestation, predicateType),
  } as const;
  const setting: Setting = {
    ...signing,
    forms: forms === 'legacy' ? 'legacy-tags' : forms,
    attesting: true,
    requirement: (attestor) => ({ ...common, attestor }),
  };
  const sets = reader.items(attestation.get('attestors'));
  return sets.length > 0 ? allOf(sets.map((set) => attestorSet(set, setting))) : anyone(setting);
}

function formsOf(entry: Value, reader: PolicyReader): Forms {
  const type = reader.choice(entry.get('type'), ['Cosign', 'SigstoreBundle', 'Notary']);
  if (type !== 'Notary')
    return type === 'SigstoreBundle' ? 'bundles' : reader.flag(entry.get('cosignOCI11')) ? 'legacy' : 'legacy-tags';
  const attestors = entry.get('attestors').items.flatMap((set) => set.get('entries').items);
  const foreign = attestors
    .flatMap((attestor) => [attestor.get('keys'), attestor.get('keyless')])
    .find(({ isSet }) => isSet);
  if (foreign) reader.report(new InvalidPolicy('a rule of type Notary takes only certificates', foreign));
  const attestations = entry.get('attestations');
  if (attestations.items.length > 0)
    throw new Unknown('Podmit does not read attestations that are signed with Notation', attestations);
  return 'notary';
}
