// The variables that an expression sees, in either language.

/** A variable's name, and what gives its value. That may throw an `Unknown`. */
export type ScopeVariable<T> = readonly [name: string, read: () => T];

/** A scope with more variables, which hide those of the same name. Each is read only if an expression asks for it. */
export function extend<T>(
  scope: Readonly<Record<string, T>>,
  variables: readonly ScopeVariable<T>[],
): Readonly<Record<string, T>> {
  const own = new Map(variables);
  // An object that inherits from the scope would do the same, but takes many times as long to make.
  return new Proxy(scope, {
    get(outer, name: string): T | undefined {
      const read = own.get(name);
      return read ? read() : outer[name];
    },
  });
}
