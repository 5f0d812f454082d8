// No change reaches the user before it has been made on a copy and the copy has been judged.
import type { Workload } from '../kubernetes/workload';
import { invalidValue } from '../rules/invalid-value';
import { misplacedField } from '../rules/misplaced-field';
import type { Document } from '../yaml/document';
import { editDocument, type Change, type Edit } from '../yaml/edit';
import { startsWith } from '../yaml/value';
import type { Context } from './context';
import { judgeDocument, type DocumentReport } from './judge-document';
import type { Finding } from './report';

export interface Judged {
  readonly document: Document;
  readonly report: DocumentReport;
}

export interface Trial extends Judged {
  readonly edit: Edit;
}

export function judged(document: Document, context: Context): Judged {
  return { document, report: judgeDocument(document, context) };
}

/**
 * Nothing if the edit cannot be made, or if the API server would refuse something that it did not refuse before.
 * An edit to an anchor may reach other parts of the given workloads, but nothing outside them.
 */
export function tryChanges(
  before: Judged,
  changes: readonly Change[],
  within: readonly Workload[],
  context: Context,
): Trial | undefined {
  const known = new Set(before.report.findings.map(identify));
  const added = (report: DocumentReport): Finding[] =>
    report.findings.filter((finding) => !known.has(identify(finding)));
  const tolerate = ({ spilled, result }: Edit): boolean =>
    spilled.every((path) => within.some(({ value }) => startsWith(path, value.path))) &&
    added(judgeDocument(result, context)).length === 0;

  const edit = editDocument(before.document, changes, { tolerate });
  if (!edit) return undefined;
  const after = judged(edit.result, context);
  const structural = (report: DocumentReport): number => report.findings.filter(isStructural).length;
  // Correcting one key may show a fault below it, and removing an item renumbers those after it.
  const worse = added(after.report).some(isStructural) && structural(after.report) > structural(before.report);
  return worse ? undefined : { ...after, edit };
}

/** The same for one finding before and after an edit elsewhere. */
export function identify({ rule, field }: Finding): string {
  return `${rule} ${field?.path.join()}`;
}

export function isStructural({ rule }: Finding): boolean {
  return rule === invalidValue.id || rule === misplacedField.id;
}
