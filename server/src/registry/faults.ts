// Puts what went wrong into words. Of a server's answer only the status is quoted: its text is not to be trusted.
import { describeFailure, type HttpResponse } from '../../../shared/http';
import { INSECURE_REGISTRIES, LookupError } from './errors';

const TRANSIENT = new Set(['ECONNRESET', 'EPIPE', 'EAI_AGAIN', 'ERR_STREAM_PREMATURE_CLOSE']);
const CERTIFICATE = /CERT|UNABLE_TO_VERIFY|INVALID_CA/;
const NOT_TLS = /^(?:EPROTO$|ERR_SSL_)/;

/** No response arrived. */
export class ConnectionError extends LookupError {
  /** Another attempt may well succeed. */
  readonly transient: boolean;
  /** The server speaks TLS, with a certificate that is not trusted. */
  readonly badCertificate: boolean;

  constructor(
    readonly host: string,
    cause: unknown,
  ) {
    const { code = '', message } = describeFailure(cause);
    super('unreachable', explain(host, code, message));
    this.transient = TRANSIENT.has(code);
    this.badCertificate = CERTIFICATE.test(code);
  }
}

function explain(host: string, code: string, message: string): string {
  if (code === 'ENOTFOUND') return `The name ${host} does not resolve. Check its spelling, and your network or VPN.`;
  if (code === 'ECONNREFUSED')
    return `The connection to ${host} was refused. Check that it, and any proxy, is running.`;
  if (code === 'EPROXY')
    return `Could not reach ${host}: ${message}. Check the proxy's address and login, or NO_PROXY.`;
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') return `The certificate of ${host} is for another name. Use that name.`;
  if (code === 'CERT_HAS_EXPIRED')
    return `The certificate of ${host} has expired. Tell its owner, or check your clock.`;
  if (CERTIFICATE.test(code)) {
    return `The certificate of ${host} is not trusted (${code}). For a private authority, set NODE_EXTRA_CA_CERTS.`;
  }
  if (NOT_TLS.test(code)) {
    return `${host} does not speak HTTPS. To allow plain HTTP, ${INSECURE_REGISTRIES}.`;
  }
  return `Could not reach ${host} (${code || message}). Check your network or proxy, and try again.`;
}

/** For a status that is neither success, nor absence, nor a refusal of the login. */
export function statusError(host: string, { status }: HttpResponse): LookupError {
  if (status === 429) {
    return new LookupError('rate-limited', `${host} is limiting requests. Try later; a login often raises the limit.`);
  }
  if (status === 407) return new LookupError('unreachable', `The proxy wants a login for ${host}. Put it in its URL.`);
  if (status >= 502 && status <= 504) {
    return new LookupError('unreachable', `${host} is unavailable (HTTP ${status}). Try again later.`);
  }
  return badResponse(host, `answered HTTP ${status}`);
}

export function badResponse(host: string, what: string): LookupError {
  const advice = 'Try again, and check that no proxy or sign-in page stands in the way.';
  return new LookupError('bad-response', `${host} ${what}. ${advice}`);
}

export function overLimit(host: string, what: string): LookupError {
  return new LookupError('bad-response', `${host} has ${what}, which is over Podmit's limit. Verify it with cosign.`);
}

/** What `Retry-After` asks for, given as seconds or as a date. */
export function retryAfterMs({ headers }: HttpResponse, now: number): number | undefined {
  const value = headers['retry-after']?.trim() ?? '';
  const wait = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - now;
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}
