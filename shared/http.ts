/** One HTTP exchange. It crosses the process boundary when the editor sends requests on the server's behalf. */
export interface HttpRequest {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PUT';
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** A longer body is cut off and the response marked `truncated`. */
  readonly maxBytes: number;
  /**
   * The addresses of the URL's host that passed the guard. A direct connection uses no others, so a second DNS answer
   * cannot steer it elsewhere. Empty when the name does not resolve here, which leaves only a proxy.
   */
  readonly addresses?: readonly string[];
}

export interface HttpResponse {
  readonly status: number;
  /** Names are in lower case. */
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array;
  readonly truncated: boolean;
}

/** Sends one request and never follows a redirect. Rejects when no response arrives. */
export type Transport = (request: HttpRequest, signal: AbortSignal) => Promise<HttpResponse>;

/** The result of a `Transport` as JSON. A failure is a value, because JSON-RPC errors would lose Node's error code. */
export type HttpOutcome =
  | { readonly response: Omit<HttpResponse, 'body'> & { readonly bodyBase64: string } }
  | { readonly failure: HttpFailure };

export interface HttpFailure {
  readonly message: string;
  /** Such as `ECONNREFUSED` or `CERT_HAS_EXPIRED`. */
  readonly code?: string;
}

export function describeFailure(error: unknown): HttpFailure {
  if (!(error instanceof Error)) return { message: String(error) };
  return { message: error.message, code: 'code' in error && typeof error.code === 'string' ? error.code : undefined };
}

/** An error as Node's own network calls throw them. */
export function withCode(code: string | undefined, message: string): Error {
  return Object.assign(new Error(message), { code });
}

/** For the side that sends: `toOutcome(sendHttp(request, signal))`. Never rejects. */
export async function toOutcome(exchange: Promise<HttpResponse>): Promise<HttpOutcome> {
  try {
    const { body, ...rest } = await exchange;
    return { response: { ...rest, bodyBase64: Buffer.from(body).toString('base64') } };
  } catch (error) {
    return { failure: describeFailure(error) };
  }
}

/** For the side that asked. Throws what the sender caught. */
export function fromOutcome(outcome: HttpOutcome): HttpResponse {
  if ('failure' in outcome) throw withCode(outcome.failure.code, outcome.failure.message);
  const { bodyBase64, ...rest } = outcome.response;
  return { ...rest, body: Buffer.from(bodyBase64, 'base64') };
}
