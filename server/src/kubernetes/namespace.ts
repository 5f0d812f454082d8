import type { Span } from '../yaml/span';
import { isCore, type Resource } from './resource';

export const LABEL_PREFIX = 'pod-security.kubernetes.io/';
/** Of the annotations with which OpenShift assigns IDs to a Namespace. Every snapshot has them. */
export const ASSIGNED_PREFIX = 'openshift.io/sa.scc.';

export interface Label {
  readonly value: string;
  readonly span: Span;
  /** Set where the label is written in another file than its Namespace. */
  readonly file?: string;
}

/** What is kept of a Namespace object. It holds no part of the parsed file. */
export interface Namespace {
  readonly name: string;
  /** An absolute path. Absent when the Namespace is in the text being analysed. */
  readonly file?: string;
  readonly labels: ReadonlyMap<string, Label>;
  readonly annotations: ReadonlyMap<string, Label>;
  /** Set where a snapshot has the Namespace: the annotations that were looked for. Whether it has others is not known. */
  readonly onlyAnnotations?: readonly string[];
}

export function toNamespace(resource: Resource, file?: string): Namespace | undefined {
  if (!isCore(resource, 'Namespace') || !resource.name) return undefined;
  const read = (field: string): Map<string, Label> => {
    const entries = resource.value.get('metadata', field).entries.filter(([, value]) => value.kind === 'scalar');
    return new Map(entries.map(([key, { scalar, span }]) => [key, { value: String(scalar), span }]));
  };
  return structuredClone({ name: resource.name, file, labels: read('labels'), annotations: read('annotations') });
}

/** The project's labels and annotations win over the cluster's. Applying a Namespace leaves alone those that it does not set. */
export function withCluster(definitions: readonly Namespace[], inCluster: Namespace | undefined): readonly Namespace[] {
  if (!inCluster) return definitions;
  if (definitions.length === 0) return [inCluster];
  const placed = (entries: Namespace['labels']): [string, Label][] =>
    Array.from(entries, ([key, label]) => [key, { ...label, file: inCluster.file }]);
  return definitions.map((own) => ({
    ...own,
    labels: new Map([...placed(inCluster.labels), ...own.labels]),
    annotations: new Map([...placed(inCluster.annotations), ...own.annotations]),
    onlyAnnotations: inCluster.onlyAnnotations,
  }));
}

/** Whether definitions of one Namespace disagree on its Pod Security labels. */
export function haveDifferentLevels(definitions: readonly Namespace[]): boolean {
  const levelsOf = ({ labels }: Namespace): string =>
    [...labels]
      .flatMap(([key, { value }]) => (key.startsWith(LABEL_PREFIX) ? `${key}=${value}` : []))
      .sort()
      .join();
  return definitions.length > 1 && new Set(definitions.map(levelsOf)).size > 1;
}
