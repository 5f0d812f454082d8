// Fixes for what a file shows by itself. They are the engine's own, tried on the text as for any other file.
import type { Analysis } from '../../../engine/analyse';
import { hardenWorkload, quickFixes, type TriedFix } from '../../../engine/fix';
import { menuOf, type Offer } from '../../../engine/menu';
import type { Action, Finding } from '../../../engine/report';

export function actionsInSketch(file: string, sketch: Analysis, { rule, span, message }: Finding): Action[] {
  const finding = sketch.findings.find(
    (own) => own.rule === rule && own.span.start === span.start && own.message === message,
  );
  if (!finding || finding.fixes.length === 0) return [];
  const whole = finding.workload && hardenWorkload(sketch, finding.workload);
  const toOffer = ({ title, splices, safe }: TriedFix): Offer => ({
    title,
    safe,
    edits: [{ file, text: sketch.text, splices }],
  });
  return menuOf(whole && toOffer(whole), quickFixes(sketch, finding).map(toOffer));
}
