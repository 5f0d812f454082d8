// Reads the versions of one chart from a repository's `index.yaml`.
import { lazy } from '../../util/memo';
import { type Document, readDocument } from '../../yaml/document';

export interface IndexEntry {
  readonly version: string;
  /** It may be relative to the repository. */
  readonly url?: string;
  readonly digest?: string;
}

/** Gives a chart's entries, or nothing if the text is no index. If the whole must be parsed, that is done once. */
export function readIndex(index: string): (chart: string) => IndexEntry[] | undefined {
  const whole = lazy(() => readDocument(index));
  return (chart) => {
    const lines = linesAbout(index, chart);
    return entriesIn(lines === undefined ? whole() : readDocument(lines), chart);
  };
}

function entriesIn({ root }: Document, chart: string): IndexEntry[] | undefined {
  const entries = root.get('entries');
  if (entries.kind !== 'map') return undefined;
  return entries.get(chart).items.map((entry) => {
    const digest = entry.get('digest').string?.replace(/^sha256:/, '');
    return {
      version: String(entry.get('version').scalar),
      url: entry.get('urls', 0).string,
      digest: digest ? `sha256:${digest.toLowerCase()}` : undefined,
    };
  });
}

/**
 * An index can have tens of megabytes, and parsing takes a hundred times that in memory. In the layout that Helm writes,
 * one chart's lines can be cut out. Nothing for any other layout.
 */
function linesAbout(index: string, chart: string): string | undefined {
  const entries = /^entries:\r?\n( +)(?=\S)/m.exec(index);
  if (!entries) return undefined;
  const keys = new RegExp(`^(?:${entries[1]}["']?([^\\s#"'-][^\\s:"']*)["']?:.*|[^\\s#].*)$`, 'gm');
  keys.lastIndex = entries.index + 'entries:'.length;
  for (let key = keys.exec(index); key; key = keys.exec(index)) {
    if (key[1] === chart) return `entries:\n${index.slice(key.index, keys.exec(index)?.index)}`;
  }
  return 'entries: {}';
}
