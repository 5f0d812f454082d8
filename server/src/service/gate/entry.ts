// What a finding is about, in terms that outlast a change to its line, its message or the level.
import { perCluster } from '../../engine/report';
import { describeVia, type Finding, type Mode } from '../../findings/finding';
import { describeWorkloadName } from '../../findings/fix';
import { repositoryOf } from '../../kubernetes/image-reference';
import { describeWorkload } from '../../kubernetes/workload';
import { unreadable } from '../../rules/unreadable';
import { digestOfData } from '../../util/digest';
import type { Data } from '../../yaml/node';
import { namedPath } from '../../yaml/paths';
import { startsWith } from '../../yaml/value';

/** All that a baseline of format 1 knows of a finding. GitLab's fingerprints are made of it too, so it must not change. */
export interface FindingSubject {
  /** From the repository's root. */
  readonly path: string;
  readonly rule: string;
  readonly namespace?: string;
  readonly resource?: string;
  /** A field, an image without its tag or, failing those, the text of the line. */
  readonly subject: string;
  /** The policy or the trust rule that raised it. */
  readonly cause?: string;
}

/** A finding in one target and one cluster. */
export interface FindingEntry extends FindingSubject {
  readonly cluster?: string;
  /** The chart, overlay or release that it was rendered through. */
  readonly via?: string;
  readonly mode: Mode;
  /** The bad value. Absent where the fault is that something is missing. */
  readonly value?: Data;
}

/** `line` is the text of the finding's line. */
export function subjectOf(finding: Finding, path: string, line: string): FindingSubject {
  const { rule, field, image, cause } = finding;
  const { resource, workload } = image ?? finding;
  const imageName = image && (image.reference ? repositoryOf(image.reference) : image.text);
  return {
    path,
    rule,
    namespace: resource?.namespace,
    resource: workload ? describeWorkload(workload) : resource && describeWorkloadName(resource),
    subject: imageName ?? (field && resource ? namedPath(field, workload?.pod?.spec) : line.trim()),
    cause: (image ? cause?.replace(image.text, '').trim() : cause) || undefined,
  };
}

export function keyOfSubject({ path, namespace, resource, rule, subject, cause }: FindingSubject): string {
  return JSON.stringify([path, namespace, resource, rule, subject, cause]);
}

/** The finding once for each of its targets and clusters. */
export function partsOf(finding: Finding): Finding[] {
  return (finding.parts ?? [finding]).flatMap(perCluster);
}

/** For one of `partsOf`. `text` is that of its file, and `nameOf` gives a path from the repository's root. */
export function entryOf(
  part: Finding,
  subject: FindingSubject,
  text: string,
  nameOf: (file: string) => string,
): FindingEntry {
  const { via, clusters, mode, image } = part;
  return {
    ...subject,
    namespace: (image ?? part).namespace ?? subject.namespace,
    cluster: clusters?.[0],
    via: via[0] && describeVia(via[0], nameOf),
    mode,
    value: badValueOf(part, text),
  };
}

function badValueOf({ rule, image, field, workload, missing }: Finding, text: string): Data | undefined {
  if (image) return image.text;
  // Nobody knows what an edit to such a file does.
  if (rule === unreadable.id) return digestOfData(text.split(/\r?\n/));
  if (!field || missing) return undefined;
  // A policy may blame a whole container or pod, or all its labels. Most edits to those have nothing to do with it.
  const isWhole =
    workload?.pod?.containers.some(({ value }) => startsWith(value.path, field.path)) ||
    (field.kind === 'map' && field.path.includes('metadata'));
  return isWhole ? undefined : field.toData();
}
