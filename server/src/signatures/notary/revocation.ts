// Whether a certificate of a chain is revoked. As in Notation, its responders are asked first, and its lists after that.
import { LookupError, NotCached } from '../../registry/errors';
import { MEGABYTE } from '../../registry/oci';
import { type SignedFiles, UntrustedAnswer } from '../../registry/signed-files';
import { VerificationError } from '../signature';
import { questionFor, readStatus } from './ocsp';
import { completes, readList, type RevocationList, revokes } from './revocation-list';
import { type Certificate, EXTENSION } from './x509';

/** The sizes are Notation's limits. A silent responder must leave time to ask for a list. */
const RESPONSE = { kind: 'an OCSP response', maxBytes: 20_480, shareOfTime: 1 / 4 };
const LIST = { kind: 'a revocation list', maxBytes: 32 * MEGABYTE, shareOfTime: 1 };

interface Inquiry {
  readonly certificate: Certificate;
  readonly issuer: Certificate;
  readonly files: SignedFiles;
  readonly now: Date;
}

/** Throws a `VerificationError` if one is revoked, and a `LookupError` if that is not known. Nobody can revoke a root. */
export async function checkRevocation(chain: readonly Certificate[], files: SignedFiles, now: Date): Promise<void> {
  const checks = chain.map(async (certificate, index) => {
    const issuer = chain[index + 1];
    const revoked = issuer && (await isRevoked({ certificate, issuer, files, now }).catch(naming(certificate)));
    if (revoked) throw new VerificationError('bad-signature', `The certificate of ${certificate.name} is revoked.`);
  });
  const failures = (await Promise.allSettled(checks)).filter((check) => check.status === 'rejected');
  const failure = failures.find(({ reason }) => reason instanceof VerificationError) ?? failures[0];
  if (failure) throw failure.reason;
}

function naming({ name }: Certificate): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof LookupError)) throw error;
    throw new LookupError(error.reason, `Whether the certificate of ${name} is revoked is not known. ${error.message}`);
  };
}

function isRevoked(inquiry: Inquiry): Promise<boolean> {
  const { responders, lists } = inquiry.certificate;
  const ways = [...(responders.length > 0 ? [byResponders] : []), ...(lists.length > 0 ? [byLists] : [])];
  return ways.length > 0 ? firstAnswer(ways, (ask) => ask(inquiry)) : Promise.resolve(false);
}

async function byResponders({ certificate, issuer, files, now }: Inquiry): Promise<boolean> {
  const status = await firstAnswer(certificate.responders, (responder) =>
    files.read(questionFor(responder, certificate, issuer), RESPONSE, (bytes) =>
      readStatus(bytes, certificate, issuer, now),
    ),
  );
  if (status === 'unknown') throw new LookupError('bad-response', 'Its responder does not know it. Tell its issuer.');
  return status === 'revoked';
}

/** Each list may cover only some reasons for revoking, so all must answer. */
async function byLists(inquiry: Inquiry): Promise<boolean> {
  for (const address of inquiry.certificate.lists) {
    const list = await fetchList(address, inquiry);
    const delta =
      list.deltas.length > 0 ? await firstAnswer(list.deltas, (one) => fetchList(one, inquiry, list)) : undefined;
    if (revokes([...list.entries, ...(delta?.entries ?? [])])) return true;
    if (!delta && inquiry.certificate.extensions.has(EXTENSION.deltaLists))
      throw new LookupError('unsupported', 'It names a delta list that its full list does not. Kyverno refuses that.');
  }
  return false;
}

/** With `base`, the list must be a delta of that one. */
function fetchList(address: string, inquiry: Inquiry, base?: RevocationList): Promise<RevocationList> {
  const { certificate, issuer, files, now } = inquiry;
  return files.read(address, LIST, (bytes) => {
    const list = readList(bytes, certificate, issuer, now);
    if (base && !completes(list, base)) throw new UntrustedAnswer('that is no delta of the full list');
    if (!base && list.deltaOf !== undefined) throw new UntrustedAnswer('that is only a delta');
    return list;
  });
}

/** Tries each in turn. If none answers, this fails as the last did. */
async function firstAnswer<T, R>(sources: readonly T[], ask: (source: T) => Promise<R>): Promise<R> {
  let failure: unknown;
  for (const source of sources) {
    try {
      return await ask(source);
    } catch (error) {
      if (!(error instanceof LookupError || error instanceof NotCached)) throw error;
      failure = error;
    }
  }
  throw failure;
}
