/** The operators whose ways `operators/index.ts` knows. */
export type OperatorId =
  | 'argo'
  | 'cloudNativePg'
  | 'crossplane'
  | 'grafana'
  | 'knative'
  | 'kubeVirt'
  | 'openTelemetry'
  | 'pgBouncer'
  | 'prometheus'
  | 'rabbitMq'
  | 'strimzi'
  | 'tekton';

/** Paths are keys joined by dots, with `[]` for each item of a list: `spec.steps[].image`. An empty one stays in place. */
export interface KindRow {
  readonly groups: readonly string[];
  readonly kind: string;
  readonly podSpecs: readonly string[];
  /** Further places that stand for a pod even if they say nothing of it, such as a reference to a template. */
  readonly alwaysPods?: readonly string[];
  /** Its pod spec only patches the operator's own, so it makes a pod without one too. */
  readonly isPodSpecOptional?: boolean;
  /** Where the containers are below each pod spec, if not in the three usual lists. */
  readonly containers?: readonly string[];
  /** Those places stand for containers of the operator's own, so writing one adds no container. */
  readonly hasFixedContainers?: boolean;
  /** Where the pod's security context is below each pod spec, if not in the usual place. */
  readonly securityContext?: string;
  /** The same for its labels and annotations. */
  readonly metadata?: string;
  /** Its `volumes` are not those of a pod. */
  readonly hasOtherVolumes?: boolean;
  /** Images that are in no container. */
  readonly images?: readonly string[];
  /** The controller adds containers or defaults, so a missing field proves nothing. */
  readonly partial?: boolean;
  /** That controller, if Podmit knows what it adds. */
  readonly operator?: OperatorId;
  /** The namespace of its pods, for a kind that has no namespace itself. */
  readonly runsIn?: string;
  /** The API server demands a selector, so an object with neither that nor pod labels is a patch. */
  readonly selects?: boolean;
  /** A trigger may supply the image, so a container without one is no sign of a patch. */
  readonly triggered?: boolean;
}
