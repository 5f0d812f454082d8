/** For a step of a library that throws when it fails, and not always its own type of error. */
export function attempt<T>(step: () => T): { readonly value: T } | undefined {
  try {
    return { value: step() };
  } catch {
    return undefined;
  }
}
