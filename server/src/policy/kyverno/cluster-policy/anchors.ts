// The marks around a key of a pattern or a patch.
import { isDefined } from '../../../util/collections';
import { type Data, isDataList, isDataMap } from '../../../yaml/node';

const ANCHORS = {
  '': 'condition',
  '<': 'global',
  '=': 'equality',
  '^': 'existence',
  X: 'negation',
  '+': 'addition',
} as const;

export interface AnchoredKey {
  readonly anchor?: (typeof ANCHORS)[keyof typeof ANCHORS];
  /** Without the anchor. */
  readonly key: string;
}

export function parseKey(written: string): AnchoredKey {
  const [, mark, key] = (written.endsWith(')') && /^([<=^X+]?)\((.+)\)$/.exec(written.trim())) || [];
  return key === undefined ? { key: written } : { anchor: ANCHORS[mark as keyof typeof ANCHORS], key };
}

/** Whether a key anywhere in the data has an anchor that passes the test. */
export function hasAnchor(data: Data, test: (anchor: AnchoredKey['anchor']) => boolean = isDefined): boolean {
  if (isDataList(data)) return data.some((item) => hasAnchor(item, test));
  return (
    isDataMap(data) && Object.entries(data).some(([key, child]) => test(parseKey(key).anchor) || hasAnchor(child, test))
  );
}
