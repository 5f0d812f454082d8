// The files that are generated from the source. A test fails when one is out of date.
import { toJsonSchema } from '@valibot/to-json-schema';
import { format, resolveConfig } from 'prettier';
import { configSchema } from '../server/src/project/config/schema';
import { RULES } from '../server/src/rules';
import { rulePage } from '../server/src/rules/page';

/** Each file's text, by its path from the project's root. */
export async function generatedFiles(): Promise<Map<string, string>> {
  const note = '<!-- Generated from the rule in server/src/rules by `npm run generate`. -->';
  const files: [string, string][] = [
    ['schemas/podmit.schema.json', JSON.stringify({ title: 'Podmit configuration', ...toJsonSchema(configSchema) })],
    ['docs/rules/README.md', ruleIndex()],
    ...RULES.map((rule): [string, string] => [`docs/rules/${rule.id}.md`, `${rulePage(rule)}\n${note}\n`]),
  ];
  const formatted = files.map(async ([filepath, text]) => {
    const options = { ...(await resolveConfig(filepath)), filepath };
    return [filepath, await format(text, options)] as const;
  });
  return new Map(await Promise.all(formatted));
}

function ruleIndex(): string {
  const sections = [...new Set(RULES.map(({ group }) => group))].map((group) => {
    const rows = RULES.filter((rule) => rule.group === group).map(
      ({ id, summary }) => `| [${id}](${id}.md) | ${summary} |`,
    );
    return [`## ${group}`, '', '| Rule | Summary |', '| --- | --- |', ...rows].join('\n');
  });
  return ['# Rules', '`podmit explain RULE` prints the same pages.', ...sections].join('\n\n');
}
