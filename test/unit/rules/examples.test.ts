// The examples on the rule pages are true, and their fixes work.
import { describe, expect, test } from 'vitest';
import { RULES } from '../../../server/src/rules';
import { offers, rules } from '../../support/engine';
import { podText } from '../../support/manifests';

const needsNoProject = RULES.filter(
  ({ group, id }) =>
    ['Manifest', 'Built-in gates'].includes(group) && !['not-rendered', 'misplaced-file', 'dry-run'].includes(id),
);
const examples = [
  ...RULES.filter(({ checks }) => checks).map((rule) => ({
    ...rule,
    bad: podText(rule.bad),
    good: podText(rule.good),
  })),
  ...needsNoProject,
];

describe.each(examples)('$id', ({ id, bad, good, fix }) => {
  test('reports the bad example and not the good one', () => {
    expect(rules(bad)).toContain(id);
    expect(rules(good)).not.toContain(id);
  });

  test('has a fix if its page says so, and that fix settles the finding', async () => {
    const fixed = (await offers(bad)).filter(({ rule }) => rule === id);
    expect(fixed.length === 0).toBe(fix.startsWith('None.'));
    expect(fixed.filter(({ text }) => rules(text).includes(id))).toEqual([]);
  });
});
