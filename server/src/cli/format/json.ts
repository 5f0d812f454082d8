// The fields here are a public contract: add to them, but never rename or remove one.
import { describeWorkloadName, imagesAtRisk } from '../../findings/fix';
import { maskData } from '../../util/mask';
import type { FindingResult, ImageResult } from '../file-result';
import type { Results } from '../result';
import { toJson } from '../terminal';
import { explanationOf } from './summary';

export function formatJson(results: Results): string {
  const { files, baseline, since, changes, run } = results;
  const output = {
    version: 1,
    files: files.map(({ path, workloads, images, findings }) => ({
      path,
      workloads,
      images: images.map(image),
      findings: findings.map(finding),
    })),
    summary: {
      files: results.filesRead,
      clusters: [...results.clusters].sort(),
      conflicts: [...results.conflicts],
      configs: [...results.configs],
      snapshots: [...results.snapshots],
      baseline: baseline && { path: baseline.name, known: baseline.known, stale: baseline.stale },
      since: since && { revision: since.revision, commit: since.commit, known: since.known, mended: since.mended },
      policies: [...results.policies],
      unevaluated: [...results.unevaluated],
      warnings: [...run.warnings],
      declared: results.declared,
      notRendered: results.notRendered,
      changed: changes?.files,
      fixed: changes?.fixed?.map(describeWorkloadName),
      stillRefused: changes?.fixed
        ?.filter(({ refusedBy }) => refusedBy.length > 0)
        .map(({ kind, name, file, refusedBy }) => ({ kind, name, path: run.display(file), policies: refusedBy })),
      imagesAtRisk: changes?.risks && imagesAtRisk(changes.risks),
      skipped: changes?.skipped?.map(({ kind, name, file, via, reason }) => ({
        kind,
        name,
        path: run.display(file),
        via: via ? run.display(via.folder) : null,
        reason,
      })),
    },
  };
  return toJson({ ...output, summary: maskData(output.summary, run.workspace.secrets) });
}

function image({ image: name, line, via, clusters, valuesFiles, verdict }: ImageResult): object {
  const { status, reason = null, digest = null, detail, attestationTypes } = verdict;
  const signers = verdict.signers.map(({ signedAt, ...signer }) => ({
    ...signer,
    signedAt: signedAt === undefined ? undefined : new Date(signedAt).toISOString(),
  }));
  return { image: name, line, status, reason, digest, signers, attestationTypes, detail, via, clusters, valuesFiles };
}

function finding(result: FindingResult): object {
  const { rule, severity, mode, message, via, valuesFiles, renderedThrough, clusters } = result;
  const { line, column, endLine, endColumn } = result;
  const explanation = explanationOf(result).join(' ') || undefined;
  const related = result.related && { ...result.related, repositoryPath: undefined };
  return {
    rule,
    severity,
    mode,
    message,
    explanation,
    line,
    column,
    endLine,
    endColumn,
    via,
    valuesFiles,
    renderedThrough,
    clusters,
    related,
  };
}
