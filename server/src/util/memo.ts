/** Holds one result for as long as the inputs that it was computed from stay the same, compared by identity. */
export class Memo<T> {
  private last?: { readonly inputs: readonly unknown[]; readonly value: T };

  /** `isCurrent` is for a result that keeps track of further inputs by itself. */
  get(inputs: readonly unknown[], compute: () => T, isCurrent?: (value: T) => boolean): T {
    const { last } = this;
    if (last && sameItems(last.inputs, inputs) && (isCurrent?.(last.value) ?? true)) return last.value;
    const value = compute();
    this.last = { inputs, value };
    return value;
  }
}

export function sameItems(a: readonly unknown[], b: readonly unknown[]): boolean {
  return a.length === b.length && a.every((item, index) => item === b[index]);
}
