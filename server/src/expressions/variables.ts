// Where Kyverno's `{{ variables }}` stand in a text. Nothing here evaluates one.

/** A variable with no other inside it. One level of braces may be JMESPath's own. */
export const INNERMOST = /(?<!\\)\{\{(?:\{[^{}]*\}|[^{}])*\}\}/g;
export const MAX_NESTING = 32;

/** The expression of each variable in a text. One that has others inside it gets `standIn` in their place. */
export function variablesIn(text: string, standIn = 'variable'): string[] {
  const expressions: string[] = [];
  let rest = text;
  for (let depth = 0; depth < MAX_NESTING && rest.includes('{{'); depth++) {
    const variables = rest.match(INNERMOST) ?? [];
    expressions.push(...variables.map(expressionOf));
    rest = rest.replace(INNERMOST, standIn);
  }
  return expressions;
}

/** The text with something else in the place of each variable. */
export function withoutVariables(text: string, standIn: string): string {
  let rest = text;
  for (let depth = 0; depth < MAX_NESTING && rest.includes('{{'); depth++)
    rest = rest.replace(INNERMOST, () => standIn);
  return rest;
}

export function expressionOf(variable: string): string {
  return variable.slice(2, -2).trim().replace(/^-\s*/, '');
}
