// Builders of LimitRanges, quotas and the workloads that meet them. None names a namespace.

export const named = (apiVersion: string, kind: string, name: string) => ({ apiVersion, kind, metadata: { name } });

/** Its one entry is for containers unless it says otherwise. */
export const limitRange = (entry: object, name = 'sizes') => ({
  ...named('v1', 'LimitRange', name),
  spec: { limits: [{ type: 'Container', ...entry }] },
});

export const quota = (spec: object) => ({ ...named('v1', 'ResourceQuota', 'budget'), spec });

/** The part of a pod's spec with one container that has these resources. */
export const bounded = (resources?: object) => ({
  containers: [{ name: 'web', image: 'web:1', ...(resources && { resources }) }],
});

export const deployment = (podSpec: object = {}, spec: object = {}) => ({
  ...named('apps/v1', 'Deployment', 'web'),
  spec: {
    selector: { matchLabels: { app: 'web' } },
    template: { metadata: { labels: { app: 'web' } }, spec: { ...bounded(), ...podSpec } },
    ...spec,
  },
});

export function statefulSet(storage: string, spec: object = {}) {
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage } } },
  };
  return { ...deployment({}, { volumeClaimTemplates: [claim], ...spec }), kind: 'StatefulSet' };
}
