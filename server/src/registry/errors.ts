/** A question about an image could not be answered. The message says why, and what to do about it. */
export class LookupError extends Error {
  constructor(
    readonly reason: UnknownReason,
    message: string,
  ) {
    super(message);
  }
}

/** The answer needs the network, and this look-up may not use it. */
export class NotCached extends Error {}

export type UnknownReason =
  | 'unreachable'
  | 'timeout'
  | 'denied'
  | 'rate-limited'
  | 'not-found'
  | 'bad-response'
  | 'unsupported'
  | 'host-not-allowed';

/** Ends the message about a registry that does not speak HTTPS. */
export const INSECURE_REGISTRIES =
  'list it among the insecure registries (podmit.images.insecureRegistries in the editor)';
