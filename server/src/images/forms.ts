// A signature that a verifier does not look for is as good as none. These are the forms that each one finds.
import type { Evidence } from '../signatures/model';
import type { Forms } from './requirement';

const MAX_NOTARY_REFERRERS = 50;
const MAX_NOTARY_ATTEMPTS = 10;

/** Of all that is attached to an image, what a verifier finds. */
export function visibleTo(forms: Forms, evidence: readonly Evidence[]): Evidence[] {
  const hasBundles = evidence.some(({ form }) => form === 'bundle');
  return evidence.filter((item) => {
    const { form, mislabelled } = item;
    switch (forms) {
      case 'all':
        return true;
      case 'legacy-tags':
        return form === 'legacy-tag';
      case 'legacy':
        return form === 'legacy-tag' || form === 'legacy-referrer';
      case 'notary':
        return form === 'notary' && !whyNotTried(item);
      case 'bundles':
        return form === 'bundle' && !mislabelled;
      case 'detected':
        return form === (hasBundles ? 'bundle' : 'legacy-tag');
    }
  });
}

export function countsAsSignature(forms: Forms, { role, form }: Evidence): boolean {
  return role === 'signature' || (form === 'bundle' && (forms === 'bundles' || forms === 'detected'));
}

/** Why a verifier misses a piece of evidence, and what to do. Completes "The image is signed, but". */
export function whyMissed(forms: Forms, evidence: Evidence): string {
  const { form } = evidence;
  if (form === 'notary')
    return (
      (forms === 'notary' && whyNotTried(evidence)) ||
      'with Notation, which this attestor does not read. Use a Notary attestor.'
    );
  if (forms === 'notary') return 'with cosign, which a Notary attestor does not read. Sign it with Notation.';
  if (forms === 'bundles') {
    return form === 'bundle'
      ? 'its bundle is listed under a wrong artifact type, as cosign 3.0 does in a registry without the referrers API, so Kyverno does not find it. Sign it again with cosign 3.1 or later.'
      : 'in the legacy format, which a rule of type SigstoreBundle does not read. Sign it with cosign 3, or set type: Cosign.';
  }
  if (form === 'bundle') {
    return 'as a Sigstore bundle, which a rule of type Cosign (the default) does not read. Sign it in the legacy format as well, or set type: SigstoreBundle.';
  }
  if (form === 'legacy-tag') {
    return 'in the legacy format, which Kyverno stops looking for once an image has any Sigstore bundle. Sign it again with cosign 3.';
  }
  const setting = forms === 'legacy-tags' ? ', or set cosignOCI11: true' : '';
  return `in the legacy format as an OCI 1.1 referrer, where Kyverno does not look. Sign it again so that the signature is stored under a tag${setting}.`;
}

/** Why Kyverno does not get as far as this Notary signature. Nothing if it does. */
function whyNotTried({ mislabelled, place }: Evidence): string | undefined {
  if (mislabelled || !place)
    return 'its signature is listed under a wrong artifact type, so Kyverno does not find it. Sign it again with Notation.';
  if (place.total > MAX_NOTARY_REFERRERS)
    return `Kyverno refuses an image with more than ${MAX_NOTARY_REFERRERS} referrers. Delete those that it no longer needs.`;
  if (place.position >= MAX_NOTARY_ATTEMPTS)
    return `Kyverno tries only its first ${MAX_NOTARY_ATTEMPTS} Notary signatures. Delete the older ones.`;
  if (!place.isReachable)
    return "Kyverno stops at a signature whose manifest is missing or has not exactly one layer. Remove that from the image's referrers.";
  return undefined;
}
