// The Sigstore bundle, which cosign 3 writes.
import { bundleFromJSON, type Bundle } from '@sigstore/bundle';
import { attempt } from '../util/attempt';
import { openEnvelope } from './claims';
import { UnsupportedContent, type Signature } from './signature';

export function readBundle(blob: Buffer): Signature[] {
  // The parsers' own messages quote the content, which a stranger wrote.
  const bundle = attempt(() => bundleFromJSON(JSON.parse(blob.toString())))?.value;
  if (!bundle) throw new Error('it is not a valid bundle');
  const { content, verificationMaterial: material } = bundle;
  if (content.$case !== 'dsseEnvelope') throw new UnsupportedContent('signs a file, not a statement about an image');
  const { payloadType, payload, signatures } = content.dsseEnvelope;
  const timestamps = material.timestampVerificationData?.rfc3161Timestamps ?? [];
  return signatures.map(({ sig }) => ({
    ...openEnvelope(payloadType, payload),
    ...signerOf(material.content),
    value: sig,
    logEntries: material.tlogEntries,
    timestamps: timestamps.map(({ signedTimestamp }) => signedTimestamp),
    stamped: sig,
  }));
}

function signerOf(content: Bundle['verificationMaterial']['content']): Pick<Signature, 'certificates' | 'keyHint'> {
  switch (content.$case) {
    case 'publicKey':
      return { certificates: [], keyHint: content.publicKey.hint };
    case 'certificate':
      return { certificates: [content.certificate.rawBytes] };
    case 'x509CertificateChain':
      return { certificates: content.x509CertificateChain.certificates.map(({ rawBytes }) => rawBytes) };
  }
}
