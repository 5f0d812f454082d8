// Where a part of a request's object comes from: a line that the user wrote, a controller, or a built-in plugin.
import { asValue, dataAt, stringAt } from '../yaml/data';
import type { DataMap } from '../yaml/node';
import { placeOfData } from '../yaml/paths';
import { type Path, startsWith, type Value } from '../yaml/value';
import { type AdmissionRequest, isForClaim } from './admission-request';

/** The field of the resource that a path of the request's object stands for. It may be absent. */
export function writtenAt(request: AdmissionRequest, path: Path): Value {
  const { written = request.applied.workload?.value ?? request.applied.resource.value } = request;
  // A Deployment's ReplicaSet has the labels of the pod template.
  const isOfTemplate = isReplicaSetOfDeployment(request) && startsWith(path, ['metadata', 'labels']);
  return placeOfData(isOfTemplate ? written.get('spec', 'template') : written, path, request.object());
}

export interface AddedPart {
  /** Starts a sentence. */
  readonly by: string;
  /** The field in question, or the list item that it is in. */
  readonly path: Path;
  /** What such an item is called. */
  readonly name?: string;
}

/** Nothing if no controller or plugin put the field there. A field that is absent counts if the item around it was added. */
export function addedAt(request: AdmissionRequest, path: Path): AddedPart | undefined {
  const object = request.object();
  const items = path.flatMap((step, index) => (typeof step === 'number' ? [path.slice(0, index + 1)] : []));
  for (const part of [...items, path]) {
    if (part.length === 0 || dataAt(object, part) === undefined || writtenAt(request, part).isSet) continue;
    const has = (version: DataMap): boolean => placeOfData(asValue(version), part, object).isSet;
    const addition = request.additions?.find(({ before, after }) => !has(before) && has(after));
    const name = stringAt(object, ...part, 'name') ?? stringAt(object, ...part, 'key');
    if (addition) return { by: addition.by, path: part, name };
  }
  return undefined;
}

/** Names an object that the user would not think of as being judged, to start a sentence. */
export function describeMade(request: AdmissionRequest): string | undefined {
  if (isForClaim(request)) return `Claim "${request.written?.get('metadata', 'name').string ?? request.name}"`;
  return isReplicaSetOfDeployment(request) ? 'Its ReplicaSet' : undefined;
}

function isReplicaSetOfDeployment({ kind, owner }: AdmissionRequest): boolean {
  return kind === 'ReplicaSet' && owner !== undefined;
}
