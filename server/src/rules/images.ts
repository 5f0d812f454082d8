// The pages of the rules that report an image's verdict. The verdict itself comes from the images layer.
import type { Rule } from './rule';

function pod(image: string): string {
  return `apiVersion: v1
kind: Pod
metadata: { name: web }
spec:
  containers:
    - name: web
      image: ${image}`;
}

export const imageSignature: Rule = {
  id: 'image-signature',
  group: 'Images',
  risk: 'high',
  summary: 'An image is unsigned, or is not signed by anyone that the project trusts.',
  details: `Trust comes from \`images.trust\` in \`.podmit.yaml\` and from the project's policies for images. With neither,
an image passes if it has any signature for its digest. "Unsigned" means that the registry answered every look-up; an
outage gives \`image-unverifiable\` instead.

The usual cause of an unsigned image that its maker did sign is a mirror. Signatures are separate objects in the registry,
and \`docker push\` or \`crane copy\` leaves them behind. Copy them too, with \`cosign copy\` or \`oras cp -r\`, or name the
original under \`repository\`.`,
  fix: `Sign the image, for instance with \`cosign sign\`, or name its signer under \`images.trust\`. For images that you
do not mean to verify, use \`images.ignore\` or \`images.uncovered\`.`,
  bad: pod('registry.example.com/shop/web:unsigned'),
  good: pod('registry.example.com/shop/web:signed'),
};

export const imageAttestation: Rule = {
  id: 'image-attestation',
  group: 'Images',
  risk: 'high',
  summary: 'An image lacks an attestation that a policy demands, or the attestation fails a condition.',
  details: `An attestation is a signed statement about an image, such as its provenance or a vulnerability scan. The
finding names the policy, and shows the failed condition with the value that was found.`,
  fix: `Attach the attestation with \`cosign attest\`, or rebuild the image so that it meets the condition.`,
  bad: pod('registry.example.com/shop/web:unscanned'),
  good: pod('registry.example.com/shop/web:scanned'),
};

export const imageDigest: Rule = {
  id: 'image-digest',
  group: 'Images',
  summary: 'A policy wants the image named by digest.',
  details: `A tag can be moved after it was verified. With \`verifyDigest\` and without \`mutateDigest\`, Kyverno refuses
a reference that has only a tag. With \`mutateDigest\` it adds the digest itself, so the finding is a note: the object
in the cluster will differ from the file.`,
  fix: `"Pin to verified digest", or \`podmit verify --pin\`, keeps the tag and adds the digest that was verified.`,
  bad: pod('registry.example.com/shop/web:4'),
  good: pod(`registry.example.com/shop/web:4@sha256:${'4f'.repeat(32)}`),
};

export const imageTag: Rule = {
  id: 'image-tag',
  group: 'Images',
  summary: 'The tag of a pinned image names another digest, or does not exist.',
  details: `Where a reference has both, the node pulls the digest and ignores the tag. So after the tag is changed, or
moved in the registry, the old image still runs under the new name. The cluster admits that, so the mode is \`audit\`.

A registry that does not answer gives no such finding. Neither does the digest of one platform of the tag's index.`,
  fix: `"Pin again", or \`podmit verify --pin\`, writes the digest that the tag names now, if that image is verified. To
keep the old image, write a tag that names it, or none.`,
  bad: pod(`registry.example.com/shop/web:5@sha256:${'4f'.repeat(32)}`),
  good: pod(`registry.example.com/shop/web:5@sha256:${'5e'.repeat(32)}`),
  whyNoFix: 'the tag names no verified image',
};

export const imageUnverifiable: Rule = {
  id: 'image-unverifiable',
  leavesUnchecked: 'image',
  group: 'Images',
  risk: 'low',
  summary: 'Podmit could not tell whether an image would be accepted.',
  details: `The registry did not answer, refused the request or does not have the image, the host is not allowed, or a
policy needs something that only the cluster has. This is a note. Outside audit mode the command exits with 3, so that
an outage is never taken for a pass or for a missing signature.`,
  fix: `The message says what to do: log in to the registry, allow the host, correct the name or try again later.`,
  bad: pod('registry.invalid/shop/web:4'),
  good: pod('registry.example.com/shop/web:4'),
};
