import type { ClusterObject } from '../kubernetes/cluster-objects';
import type { KindRow } from '../kubernetes/kind-row';
import type { Namespace } from '../kubernetes/namespace';
import type { ConstraintGrants } from '../kubernetes/openshift/grants';
import type { OperatorFact } from '../kubernetes/operators/facts';
import type { ObjectQuery } from '../kubernetes/recorded';
import type { Resource } from '../kubernetes/resource';
import type { Level, Platform, Standard } from '../kubernetes/standard';
import type { PolicySet } from '../policy';

/**
 * All that an analysis knows besides the text. It never changes: whatever would change it makes a new one, with a new
 * ID. With nothing else set, pods are held to restricted at latest.
 */
export interface Environment {
  readonly id: number;
  readonly flags?: Partial<Standard>;
  /** From `.podmit.yaml`. */
  readonly config?: Partial<Standard> & {
    readonly mode?: 'enforce' | 'audit';
    /** By a name or a pattern. */
    readonly namespaces?: Readonly<Record<string, Level>>;
  };
  /** From the editor. */
  readonly setting?: Partial<Standard>;
  /** The version of Kubernetes that the cluster runs. */
  readonly clusterVersion?: string;
  readonly platform?: Platform;
  /** The Namespaces of the cluster snapshot. */
  readonly clusterNamespaces?: ReadonlyMap<string, Namespace>;
  /** For resources that name none. */
  readonly defaultNamespace?: string;
  /** The UID that `fix` is to set where none is. */
  readonly runAsUser?: number;
  /** If set, the resources of other namespaces are passed over. */
  readonly onlyNamespaces?: readonly string[];
  /** Who may use which of OpenShift's constraints, by the project's files. Those of the text itself come on top. */
  readonly grants?: ConstraintGrants;
  /** The cluster's definitions of each Namespace. One in the text itself wins over them. */
  readonly namespaces?: ReadonlyMap<string, readonly Namespace[]>;
  /** What the built-in plugins read, from the project and the snapshot. One in the text itself wins over them. */
  readonly objects?: readonly ClusterObject[];
  /** What the snapshot has looked for. */
  readonly recorded?: readonly ObjectQuery[];
  /** Kinds that `.podmit.yaml` adds. */
  readonly kinds?: readonly KindRow[];
  /** How the cluster's operators are set up, as far as the project shows it. */
  readonly operatorFacts?: readonly OperatorFact[];
  /** Absent where the project has no policies. */
  readonly policies?: PolicySet;
  /** In their place, until every engine that they need is loaded. None of them has a result for any workload. */
  readonly pendingPolicies?: readonly { readonly kind: string; readonly name: string }[];
}

/** Whether the resources of a namespace are to be checked. */
export function isInScope(
  namespace: string | undefined,
  { onlyNamespaces }: Pick<Environment, 'onlyNamespaces'>,
): boolean {
  return !onlyNamespaces || onlyNamespaces.includes(namespace ?? '');
}

/** What the chart or overlay that a text belongs to says about it. */
export interface TextOptions {
  /** The text is a Helm template. */
  readonly template?: boolean;
  /** The text is what a tool has put out. */
  readonly isRendered?: boolean;
  /** The text is a patch, or something may patch it, so nothing in it counts as missing. */
  readonly partial?: boolean;
  /** For resources that name none. It wins over the environment's. */
  readonly defaultNamespace?: string;
  /** For all resources, whichever they name. */
  readonly forcedNamespace?: string;
}

/** The namespace that a resource of the text is applied to, if anything names one. */
export function namespaceOf(resource: Resource, environment: Environment, options: TextOptions): string | undefined {
  return options.forcedNamespace ?? resource.namespace ?? options.defaultNamespace ?? environment.defaultNamespace;
}
