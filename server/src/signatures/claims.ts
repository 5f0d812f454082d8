// The two payloads that cosign signs. Both readers throw on anything else.
import * as v from 'valibot';
import { parseJson } from '../registry/json';
import { UnsupportedContent, type Claim, type Signature } from './signature';

/** The predicate type that makes a statement a signature, and not an attestation. */
export const SIGNATURE_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';

const Annotations = v.pipe(
  v.nullish(v.record(v.string(), v.unknown()), {}),
  // Cosign and Kyverno compare with strings, which no other value equals.
  v.transform((all) => Object.fromEntries(Object.entries(all).filter(hasTextValue))),
);

const SimpleSigning = v.object({
  critical: v.object({ image: v.object({ 'docker-manifest-digest': v.string() }) }),
  optional: Annotations,
});

const Statement = v.looseObject({ predicateType: v.string() });
const Subjects = v.array(v.object({ digest: v.record(v.string(), v.string()), annotations: Annotations }));

export function readSimpleSigning(payload: Buffer): Claim {
  const parsed = parseJson(SimpleSigning, payload);
  if (!parsed) throw new Error('its payload names no image');
  return { subjects: new Map([[parsed.critical.image['docker-manifest-digest'], parsed.optional]]) };
}

function readStatement(payloadType: string, payload: Buffer): Claim {
  if (payloadType !== 'application/vnd.in-toto+json') throw new UnsupportedContent('is not an in-toto statement');
  const statement = parseJson(Statement, payload);
  const subjects = v.safeParse(Subjects, statement?.['subject']);
  if (!statement || !subjects.success) throw new Error('its statement is malformed');
  const pairs = subjects.output.flatMap(({ digest, annotations }) =>
    Object.entries(digest).map(([algorithm, hex]) => [`${algorithm}:${hex}`, annotations] as const),
  );
  return { subjects: new Map(pairs), statement };
}

function hasTextValue(entry: [string, unknown]): entry is [string, string] {
  return typeof entry[1] === 'string';
}

/** What all signatures of a DSSE envelope share. They sign its "pre-authentication encoding". */
export function openEnvelope(payloadType: string, payload: Buffer): Pick<Signature, 'claim' | 'message' | 'payload'> {
  const prefix = Buffer.from(`DSSEv1 ${Buffer.byteLength(payloadType)} ${payloadType} ${payload.length} `);
  const message = Buffer.concat([prefix, payload]);
  return { claim: readStatement(payloadType, payload), message, payload: message.subarray(prefix.length) };
}
