// Which field of the object an expression read last. That is where its failure is shown.
import { type Data, isDataList } from '../yaml/node';
import type { Path } from '../yaml/value';

/** Evaluation is synchronous, so one variable serves all. */
let lastRead: Path | undefined;

const pathsByProxy = new WeakMap<object, Path>();

export function noteRead(path: Path): void {
  lastRead = path;
}

/** The path that was read last, if any was since the previous call. */
export function takeLastRead(): Path | undefined {
  const path = lastRead;
  lastRead = undefined;
  return path;
}

/** The same data, which notes each key that is looked up in it, be it there or not. */
export function watched<T extends Data>(data: T, path: Path = []): T {
  if (typeof data !== 'object' || data === null) return data;
  const isList = isDataList(data);
  const proxy = new Proxy(data, {
    get(target, key): unknown {
      const found: unknown = Reflect.get(target, key);
      const isData =
        typeof key === 'string' && (isList ? /^\d+$/.test(key) : typeof found !== 'function' && key !== 'toJSON');
      if (!isData) return found;
      const below = [...path, isList ? Number(key) : key];
      noteRead(below);
      return found === undefined ? undefined : watched(found as Data, below);
    },
  });
  pathsByProxy.set(proxy, path);
  return proxy;
}

/** Where a map or a list that came out of watched data is in that data. */
export function pathOfWatched(data: Data): Path | undefined {
  return typeof data === 'object' && data !== null ? pathsByProxy.get(data) : undefined;
}
