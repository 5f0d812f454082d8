import type { Verification } from './model';

export type Failure = Extract<Verification, { verified: false }>;

/** Ends a verification. The message is a sentence for the user. */
export class Refusal extends Error {
  constructor(
    readonly reason: Failure['reason'],
    message: string,
    /** The trusted root does not know an authority or a log, so a newer root may decide otherwise. */
    readonly blamesRoot = false,
  ) {
    super(message);
  }

  get failure(): Failure {
    return { verified: false, reason: this.reason, detail: this.message };
  }
}
