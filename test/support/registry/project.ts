// Projects for the built command to verify.
import { folder } from '../folder';

/** A Pod that `restricted` admits, with a container for each image. */
export const podOf = (images: string | string[], securityContext: object = { runAsUser: 1000 }) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'web' },
  spec: {
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' }, ...securityContext },
    containers: [images].flat().map((image, index) => ({
      name: `c${index}`,
      image,
      securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    })),
  },
});

/** The files that make a project trust a key for every image on loopback. */
export const trusting = ({ pem }: { pem: string }, rule: object = {}, images: object = {}) => ({
  'cosign.pub': pem,
  '.podmit.yaml': {
    images: { trust: [{ images: ['127.0.0.1:*'], key: 'cosign.pub', requireLog: false, ...rule }], ...images },
  },
});

/** A folder with `pod.yaml`, and with any other files given. */
export const projectOf = (images: string | string[], files: Record<string, unknown> = {}) =>
  folder({ 'pod.yaml': podOf(images), ...files });

/** Such as `verified` or `unknown timeout`, for each image of a report. */
export const statuses = ({ images }: { images: { status: string; reason: string | null }[] }) =>
  images.map(({ status, reason }) => (reason ? `${status} ${reason}` : status));

/** The environment in which Node runs a script before the command. */
export const preloading = (script: string) => ({
  NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(script)}`,
});
