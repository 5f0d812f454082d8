import { closest } from 'fastest-levenshtein';
import { findRule, RULES } from '../rules';
import { rulePage } from '../rules/page';
import { UsageError } from './options';
import { write } from './terminal';

export function explain(id: string | undefined): void {
  const ids = RULES.map((rule) => rule.id);
  const rule = id === undefined ? undefined : findRule(id);
  if (id !== undefined && !rule) {
    throw new UsageError(`There is no rule ${id}. Did you mean ${closest(id, ids)}? "podmit explain" lists them all.`);
  }
  const width = Math.max(...ids.map(({ length }) => length));
  write(
    rule ? rulePage(rule) : RULES.map((each) => `${each.id.padEnd(width)}  ${each.summary}\n`).join(''),
    process.stdout,
  );
}
