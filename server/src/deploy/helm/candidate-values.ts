// Guesses which values are worth marking. A wrong guess costs nothing; a missed one leaves a finding in the template.
import { join } from 'node:path';
import { isInside } from '../../project/files/paths';
import { isDefined, uniqueBy } from '../../util/collections';
import { dataAt, type DataEntry } from '../../yaml/data';
import { isDataMap } from '../../yaml/node';
import type { Path, Value } from '../../yaml/value';
import { liftedFromLibrary } from './chart';
import { entriesOf } from './data';
import type { RenderedChart } from './render';

const SECURITY_NAME = /security(?:Context)?$/i;
/** The key, with the line above and the one below. */
const AROUND_SECURITY_CONTEXT = /^.*\n[ \t]*securityContext:.*\n.*/gm;
const REFERENCE = /\.Values((?:\.\w+)+)/g;

export class ValueCandidates {
  private readonly entries: readonly DataEntry[];
  private readonly templates: string;

  constructor(private readonly chart: RenderedChart) {
    this.entries = entriesOf(chart.values);
    this.templates = chart.templates.map((file) => chart.sources.text(file)).join('\n');
  }

  /** The scalars that these rendered ones may be copies of. */
  scalars(leaves: readonly Value[]): Path[] {
    const distinct = new Map(leaves.map((leaf) => [`${leaf.step} ${String(leaf.scalar)}`, leaf]));
    const tests = [...distinct.values()].map((leaf) => this.resembles(leaf));
    return this.entries.filter((entry) => tests.some((test) => test(entry))).map(({ path }) => path);
  }

  /** The tags, digests and registries that these images may be put together from. */
  imageParts(images: readonly Value[]): Path[] {
    const pieces = new Set(images.flatMap(({ string = '' }) => [...string.split(/[/:@]/), ...string.split(/[/@]/)]));
    const isPart = ({ path, data }: DataEntry): boolean =>
      typeof data !== 'object' && pieces.has(String(data)) && /tag|version|digest|sha|registry/i.test(lastKey(path));
    return this.entries.filter(isPart).map(({ path }) => path);
  }

  /** The maps, there or not, that may end up as a security context. `neighbours` are values known to feed a pod. */
  maps(neighbours: readonly Path[]): Path[] {
    const named = this.entries.map(({ path }) => path).filter((path) => SECURITY_NAME.test(String(path.at(-1))));
    // Within a `range` or `with` the template says only `.securityContext`, which belongs beside the image.
    const relative = new Set(this.templates.match(/(?<=(?:[\s(]|\$\w+)\.)\w*[sS]ecurityContext\b/g));
    const beside = neighbours.flatMap((path) =>
      [path.slice(0, -1), path.slice(0, -2)].flatMap((parent) => [...relative].map((name) => [...parent, name])),
    );
    const canBeMap = (path: Path): boolean => {
      const data = dataAt(this.chart.values, path);
      return isDataMap(data) || ((data ?? null) === null && isDataMap(dataAt(this.chart.values, path.slice(0, -1))));
    };
    const paths = [...named, ...this.referenced(), ...beside].filter(canBeMap);
    const lifted = paths.map((path) => liftedFromLibrary(path, this.chart.parts)).filter(isDefined);
    return uniqueBy([...paths, ...lifted], (path) => path.join());
  }

  private referenced(): Path[] {
    const { parts, templates, sources } = this.chart;
    return parts.flatMap(({ folder, prefix }) => {
      const own = templates.filter((file) => isInside(join(folder, 'templates'), file));
      const text = own.map((file) => sources.text(file)).join('\n');
      const nearKey = referencesIn(
        text
          .match(AROUND_SECURITY_CONTEXT)
          ?.filter((lines) => /to(?:Yaml|Json)/.test(lines))
          .join('\n') ?? '',
      );
      const byName = referencesIn(text).filter((path) => SECURITY_NAME.test(path.at(-1) ?? ''));
      const isMap = (path: Path): boolean => isDataMap(dataAt(this.chart.values, [...prefix, ...path]));
      return [...nearKey.filter(isMap), ...byName].map((path) => [...prefix, ...path]);
    });
  }

  private resembles({ step, scalar, path: renderedPath }: Value): (entry: DataEntry) => boolean {
    const text = String(scalar);
    if (step === 'image') return ({ path, data }) => typeof data === 'string' && namesImage(data, text, path);
    // Any number of values are true or 0, so those also need the same key, or a mention on a line with that key.
    const key = lastKey(renderedPath);
    const lines = this.templates
      .split('\n')
      .filter((line) => line.includes(`${key}:`))
      .join('\n');
    const related = (name: string): boolean => name.toLowerCase() === key.toLowerCase() || lines.includes(`.${name}`);
    const common = /^(?:true|false|\d+)$/.test(text);
    return ({ path, data }) => typeof data !== 'object' && String(data) === text && (!common || related(lastKey(path)));
  }
}

/** The whole reference, or the end of its name: the repository rather than the registry or the tag. */
function namesImage(part: string, image: string, path: Path): boolean {
  const name = image.replace(/(?::[^:/@]*)?(?:@.*)?$/, '');
  if (part === image || (part.length > name.length && image.startsWith(part))) return true;
  return (name === part || name.endsWith(`/${part}`)) && /image|repo/i.test(path.join());
}

function referencesIn(template: string): string[][] {
  return Array.from(template.matchAll(REFERENCE), (match) => match[1]?.split('.').slice(1) ?? []);
}

function lastKey(path: Path): string {
  return path.findLast((step) => typeof step === 'string') ?? '';
}
