import type { Location } from '../findings/finding';
import { mask, type Secrets } from '../util/mask';

/** A value of a rendering, which can say where the value is written. */
interface Traceable<Field> {
  readonly rendering: { trace(fields: readonly Field[]): Promise<{ locate(field: Field): Location }> };
}

/** Why a target has no rendering. The message ends a sentence that starts "… was not rendered, because". */
export class NotRendered extends Error {
  /** What the target had taken from Secrets when it stopped. */
  readonly secrets?: Secrets;
  /** A fetch may cure it, even if the last one failed. */
  readonly needsFetch: boolean = false;
  readonly findPlace?: () => Promise<Location>;

  constructor(
    reason: string,
    /** The line to blame, where one is known. */
    readonly place?: Location,
    /** What to do about it, as a sentence. */
    readonly cure?: string,
  ) {
    super(reason);
  }

  /** The same, with another line to blame. */
  at(place: Location | undefined): NotRendered {
    return this.with({ place });
  }

  /** The same, blaming a value of the declaration, unless it already blames something more exact. */
  about<Field extends Traceable<Field>>(field: Field): NotRendered {
    if (this.place ?? this.findPlace) return this;
    return this.with({ findPlace: async () => (await field.rendering.trace([field])).locate(field) });
  }

  /** The same, with the `place` of the value that it blames. */
  async located(): Promise<NotRendered> {
    return this.findPlace ? this.with({ place: await this.findPlace(), findPlace: undefined }) : this;
  }

  /** The same, with nothing of these secrets in its sentences. */
  masked(secrets: Secrets): NotRendered {
    return this.with({ message: mask(this.message, secrets), cure: this.cure && mask(this.cure, secrets), secrets });
  }

  private with(changes: Partial<NotRendered>): NotRendered {
    const copy = Object.create(Object.getPrototypeOf(this) as object) as NotRendered;
    return Object.assign(copy, this, { message: this.message }, changes);
  }
}

export const FETCH_CURE = 'Run "podmit fetch", or Fetch Charts in the editor.';
export const COPY_CURE = 'Copy it into the repository.';
export const PIPE_CURE = 'Render it yourself, and pipe the result to "podmit check -".';

/** The tool ran to its end and did not like its input. Other input might do. */
export class ToolError extends NotRendered {}

/** The tool passed a limit. Trying the same input again would only cost that time again. */
export class Overrun extends NotRendered {}

export function valuesAtAddress(address: string): NotRendered {
  const reason = `its values file ${address} is an address, and Podmit fetches none in this place`;
  return new NotRendered(reason, undefined, COPY_CURE);
}

/** The result of the work, or the reason that it throws. */
export async function orReason<T>(work: () => T | Promise<T>): Promise<T | NotRendered> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof NotRendered) return error;
    throw error;
  }
}

/** The result of the work. A reason that it throws blames this value of the declaration. */
export async function blaming<T, Field extends Traceable<Field>>(field: Field, work: () => T | Promise<T>): Promise<T> {
  const result = await orReason(work);
  if (result instanceof NotRendered) throw result.about(field);
  return result;
}

export function orThrow<T>(result: T | NotRendered): T {
  if (result instanceof NotRendered) throw result;
  return result;
}

/** For an experiment: nothing if it fails in the expected way. Cancellation and bugs still reject. */
export async function unless<T>(expected: typeof NotRendered, attempt: () => Promise<T>): Promise<T | undefined> {
  try {
    return await attempt();
  } catch (error) {
    if (error instanceof expected) return undefined;
    throw error;
  }
}

/** A fault in Podmit itself stops one target, and is said on it. */
export function asNotRendered(thrown: unknown): NotRendered {
  return thrown instanceof NotRendered ? thrown : new NotRendered(`of an unexpected error: ${String(thrown)}`);
}
