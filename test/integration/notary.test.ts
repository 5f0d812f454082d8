// Notary signatures, against the real Kyverno CLI. It refuses all that Podmit calls rejected or unknown.
import { expect, test } from 'vitest';
import { ALL_CASES, policiesFor, signedAs } from '../support/notary-cases';
import { podOf } from '../support/policy-builders';
import { registry } from '../support/policy-images';
import { refusedByKyverno } from './cluster/kyverno';

const FORMS = ['cose', 'jws'] as const;

test.each(ALL_CASES)('Kyverno agrees on a signature %s', async (_, status, signed) => {
  const policies = policiesFor(signed);
  const pods = FORMS.map((form) => podOf(signedAs(form, signed).pinned, { name: form }));
  const refused = await refusedByKyverno(policies, pods, registry.host);
  for (const { kind, metadata } of policies) {
    expect(refused(metadata.name), kind).toEqual(status === 'verified' ? [] : FORMS);
  }
});
