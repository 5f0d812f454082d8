/** One HTTP exchange. It crosses the process boundary when the editor sends requests on the server's behalf. */
export interface HttpRequest {
  readonly method: 'GET' | 'HEAD' | 'POST';
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** A longer body is cut off and the response marked `truncated`. */
  readonly maxBytes: number;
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
