// The APIs that a cluster serves, as Helm names them: `batch/v1` and `batch/v1/Job`.

/** The kinds of one API, and the first and last minor version of Kubernetes that serve them by default. */
type Served = readonly [api: string, kinds: string, since?: number, until?: number];

const BUILT_IN: readonly Served[] = [
  ['v1', 'Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume'],
  ['v1', 'PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount'],
  ['admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration ValidatingWebhookConfiguration'],
  ['admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding', 30],
  ['admissionregistration.k8s.io/v1', 'MutatingAdmissionPolicy MutatingAdmissionPolicyBinding', 36],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition'],
  ['apiregistration.k8s.io/v1', 'APIService'],
  ['apps/v1', 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet'],
  ['authentication.k8s.io/v1', 'TokenReview'],
  ['authentication.k8s.io/v1', 'SelfSubjectReview', 28],
  ['authorization.k8s.io/v1', 'LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview'],
  ['authorization.k8s.io/v1', 'SubjectAccessReview'],
  ['autoscaling/v1', 'HorizontalPodAutoscaler'],
  ['autoscaling/v2', 'HorizontalPodAutoscaler', 23],
  ['autoscaling/v2beta1', 'HorizontalPodAutoscaler', 0, 24],
  ['autoscaling/v2beta2', 'HorizontalPodAutoscaler', 0, 25],
  ['batch/v1', 'CronJob Job'],
  ['batch/v1beta1', 'CronJob', 0, 24],
  ['certificates.k8s.io/v1', 'CertificateSigningRequest'],
  ['coordination.k8s.io/v1', 'Lease'],
  ['discovery.k8s.io/v1', 'EndpointSlice'],
  ['events.k8s.io/v1', 'Event'],
  ['flowcontrol.apiserver.k8s.io/v1', 'FlowSchema PriorityLevelConfiguration', 29],
  ['networking.k8s.io/v1', 'Ingress IngressClass NetworkPolicy'],
  ['networking.k8s.io/v1', 'IPAddress ServiceCIDR', 33],
  ['node.k8s.io/v1', 'RuntimeClass'],
  ['policy/v1', 'PodDisruptionBudget'],
  ['policy/v1beta1', 'PodDisruptionBudget PodSecurityPolicy', 0, 24],
  ['rbac.authorization.k8s.io/v1', 'ClusterRole ClusterRoleBinding Role RoleBinding'],
  ['resource.k8s.io/v1', 'DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice', 34],
  ['scheduling.k8s.io/v1', 'PriorityClass'],
  ['storage.k8s.io/v1', 'CSIDriver CSINode StorageClass VolumeAttachment'],
  ['storage.k8s.io/v1', 'CSIStorageCapacity', 24],
  ['storage.k8s.io/v1', 'VolumeAttributesClass', 34],
];

/** Those that charts look for. OpenShift has many more. */
const OPENSHIFT: readonly Served[] = [
  ['apps.openshift.io/v1', 'DeploymentConfig'],
  ['authorization.openshift.io/v1', 'ClusterRole ClusterRoleBinding Role RoleBinding'],
  ['build.openshift.io/v1', 'Build BuildConfig'],
  ['config.openshift.io/v1', 'ClusterOperator ClusterVersion Infrastructure Ingress Network Proxy'],
  ['console.openshift.io/v1', 'ConsoleLink ConsolePlugin'],
  ['image.openshift.io/v1', 'Image ImageStream ImageStreamTag'],
  ['monitoring.coreos.com/v1', 'Alertmanager PodMonitor Probe Prometheus PrometheusRule ServiceMonitor ThanosRuler'],
  ['operator.openshift.io/v1', 'IngressController Network'],
  ['operators.coreos.com/v1', 'OperatorGroup'],
  ['operators.coreos.com/v1alpha1', 'CatalogSource ClusterServiceVersion InstallPlan Subscription'],
  ['project.openshift.io/v1', 'Project ProjectRequest'],
  ['route.openshift.io/v1', 'Route'],
  ['security.openshift.io/v1', 'SecurityContextConstraints'],
  ['template.openshift.io/v1', 'Template'],
  ['user.openshift.io/v1', 'Group User'],
];

/** What a cluster has before anything is deployed to it. */
export function builtInApis(minor: number, platform?: string): string[] {
  return [...BUILT_IN, ...(platform === 'openshift' ? OPENSHIFT : [])]
    .filter(([, , since = 0, until = Infinity]) => since <= minor && minor <= until)
    .flatMap(([api, kinds]) => [api, ...kinds.split(' ').map((kind) => `${api}/${kind}`)]);
}
