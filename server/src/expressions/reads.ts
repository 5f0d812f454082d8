// What evaluation reads. The field that an expression read last is where its failure is shown.
import type { Data } from '../yaml/node';
import type { Path } from '../yaml/value';

/** Evaluation is synchronous, so one variable serves all. */
let lastRead: Path | undefined;
let wasAbsent = false;
/** The reads that found nothing, right after another key of the same map was not found either. */
const oneOfSeveral = new WeakSet<Path>();

/** Under this key, watched data tells its path. */
const PATH = Symbol('path');
/** And under this one, the data that it watches. */
const DATA = Symbol('data');

/**
 * The JMESPath library asks each map that a function gets for this key, to learn its type. A path that ends in it stands
 * for all the keys of that map, and for those that it lacks. Baselines and fingerprints hold such paths.
 */
const ANY_KEY = 'expref';

/** Whether the path stands for no one field, because a function went through the whole map. */
export function isReadOfWholeMap(path: Path): boolean {
  return path.at(-1) === ANY_KEY;
}

let onText: ((text: string) => void) | undefined;

/** Runs the work, and tells `listener` of each text that it reads, compares, searches or prints. */
export function noticingTexts<T>(listener: (text: string) => void, work: () => T): T {
  const outer = onText;
  onText = listener;
  try {
    return work();
  } finally {
    onText = outer;
  }
}

export function noteText(text: string): void {
  onText?.(text);
}

let isPassedOver: ((path: Path) => boolean) | undefined;

/** Runs the work, in which a read of such a path does not take the place of an earlier one. */
export function passingOver<T>(test: (path: Path) => boolean, work: () => T): T {
  const outer = isPassedOver;
  isPassedOver = test;
  try {
    return work();
  } finally {
    isPassedOver = outer;
  }
}

/** `found` is what the field holds. */
export function noteRead(path: Path, found?: unknown): void {
  if (typeof found === 'string') noteText(found);
  if (lastRead && isPassedOver?.(path)) return;
  const isAbsent = found === undefined;
  const isFurther = isAbsent && wasAbsent && lastRead !== undefined && areSiblings(lastRead, path);
  // A path may be shared with other reads, so a copy is marked.
  lastRead = isFurther ? [...path] : path;
  if (isFurther) oneOfSeveral.add(lastRead);
  wasAbsent = isAbsent;
}

function areSiblings(a: Path, b: Path): boolean {
  return a.length === b.length && a.findIndex((step, index) => step !== b[index]) === a.length - 1;
}

/** Whether a path from `takeLastRead` is only the last of several that were tried, as in `has(c.a) || has(c.b)`. */
export function isOneOfSeveral(path: Path | undefined): boolean {
  return path !== undefined && oneOfSeveral.has(path);
}

/** The path that was read last, if any was since the previous call. */
export function takeLastRead(): Path | undefined {
  const path = lastRead;
  lastRead = undefined;
  return path;
}

/** The same data, which notes each key that is looked up in it, be it there or not. */
export function watched<T extends Data>(data: T, path: Path = []): T {
  return typeof data === 'object' && data !== null ? new Proxy<T & object>(data, new ReadWatcher(path)) : data;
}

class ReadWatcher implements ProxyHandler<object> {
  /** Many rules read the same few fields. */
  private readonly fields = new Map<string, { readonly path: Path; readonly data: Data | undefined }>();

  constructor(private readonly path: Path) {}

  get(target: object, key: string | symbol): unknown {
    if (typeof key === 'symbol') return key === PATH ? this.path : key === DATA ? target : Reflect.get(target, key);
    let field = this.fields.get(key);
    if (!field) {
      const found: unknown = Reflect.get(target, key);
      const isList = Array.isArray(target);
      const isData = isList ? /^\d+$/.test(key) : typeof found !== 'function' && key !== 'toJSON';
      if (!isData) return found;
      const path = [...this.path, isList ? Number(key) : key];
      field = { path, data: found === undefined ? undefined : watched(found as Data, path) };
      this.fields.set(key, field);
    }
    noteRead(field.path, field.data);
    return field.data;
  }
}

/** The same data, to go through without that counting as a read. */
export function unwatched<T extends object>(data: T): T {
  return (data as { [DATA]?: T })[DATA] ?? data;
}

/** Where a map or a list that came out of watched data is in that data. */
export function pathOfWatched(data: Data): Path | undefined {
  return typeof data === 'object' && data !== null ? (data as { [PATH]?: Path })[PATH] : undefined;
}
