// Runs what `opa` compiled, through OPA's WebAssembly interface and within the limits of a rule.
import { boundedExpression, OverLimit, spend } from '../../../expressions/bounded';
import { isUnknown, Unknown } from '../../../kubernetes/tristate';
import { lazy, weakMemo } from '../../../util/memo';
import { callBuiltin } from './builtins';
import { metered, REFILL, TICKS } from './meter';
import { isObject, itemsOf, parseTerm, printTerm, type RegoValue } from './terms';

interface Memory {
  readonly buffer: ArrayBuffer;
}

/** Addresses in the module's memory go in and come out. */
interface Exports {
  readonly [TICKS]: { value: number };
  builtins(): number;
  opa_malloc(bytes: number): number;
  opa_value_parse(text: number, bytes: number): number;
  opa_value_dump(value: number): number;
  opa_heap_ptr_get(): number;
  opa_heap_ptr_set(top: number): void;
  opa_eval_ctx_new(): number;
  opa_eval_ctx_set_input(context: number, value: number): void;
  opa_eval_ctx_set_data(context: number, value: number): void;
  opa_eval_ctx_get_result(context: number): number;
  eval(context: number): number;
}

/** Node's types leave it out. */
declare const WebAssembly: {
  readonly Module: new (bytes: Uint8Array) => object;
  readonly Instance: new (module: object, imports: object) => { readonly exports: Exports };
  readonly Memory: new (pages: { initial: number; maximum: number }) => Memory;
};

/** A tick is far less work than a step of the other languages. */
const TICKS_PER_STEP = 16;
const TICKS_AT_ONCE = 4096;
/** In pages of 64 KB. An instance that has grown beyond its first size is not kept. */
const PAGES = { initial: 32, maximum: 1024 };
const PAGE_BYTES = 65_536;

class Instance {
  private readonly memory = new WebAssembly.Memory(PAGES);
  private readonly exports: Exports;
  private readonly builtinNames = new Map<RegoValue, RegoValue>();
  private readonly data: number;
  /** Each run starts with the heap at this address. It is unset while the instance starts, which is not counted. */
  private readonly heapStart?: number;

  constructor(module: object) {
    const call = (id: number, _context: number, ...args: number[]): number => this.answer(id, args);
    const env = {
      ...Object.fromEntries([0, 1, 2, 3, 4].map((count) => [`opa_builtin${count}`, call])),
      memory: this.memory,
      opa_println: (): void => {},
      opa_abort: (message: number): never => {
        const why = this.textAt(message);
        if (why.includes('malloc')) throw new OverLimit('it needs more memory than Podmit allows a rule');
        throw new Unknown(`its Rego gives an error: ${why}`);
      },
    };
    this.exports = new WebAssembly.Instance(module, { env }).exports;
    const ids = JSON.parse(this.dump(this.exports.builtins())) as Record<string, number>;
    for (const [name, id] of Object.entries(ids)) this.builtinNames.set(id, name);
    this.data = this.store('{}');
    this.heapStart = this.exports.opa_heap_ptr_get();
  }

  get hasGrown(): boolean {
    return this.memory.buffer.byteLength > PAGES.initial * PAGE_BYTES;
  }

  evaluate(input: string): RegoValue {
    const { exports } = this;
    // Ticks that an earlier run has paid for must not count for this one.
    exports[TICKS].value = 0;
    exports.opa_heap_ptr_set(this.heapStart ?? 0);
    const context = exports.opa_eval_ctx_new();
    exports.opa_eval_ctx_set_input(context, this.store(input));
    exports.opa_eval_ctx_set_data(context, this.data);
    exports.eval(context);
    return parseTerm(this.dump(exports.opa_eval_ctx_get_result(context)));
  }

  private answer(id: number, args: readonly number[]): number {
    if (id === REFILL) {
      if (this.heapStart !== undefined) spend(TICKS_AT_ONCE / TICKS_PER_STEP);
      return TICKS_AT_ONCE;
    }
    const terms = args.map((address) => parseTerm(this.dump(address)));
    const result = callBuiltin(this.builtinNames.get(id) as string, terms);
    return result === undefined ? 0 : this.store(printTerm(result));
  }

  private store(text: string): number {
    const bytes = Buffer.from(text);
    const address = this.exports.opa_malloc(bytes.length);
    new Uint8Array(this.memory.buffer).set(bytes, address);
    const value = this.exports.opa_value_parse(address, bytes.length);
    if (value === 0) throw new Unknown('its Rego cannot read a value');
    return value;
  }

  private dump(value: number): string {
    return this.textAt(this.exports.opa_value_dump(value));
  }

  private textAt(address: number): string {
    const bytes = Buffer.from(this.memory.buffer);
    return bytes.toString('utf8', address, bytes.indexOf(0, address));
  }
}

/** Takes the input as JSON, and gives the message of each violation. Throws an `Unknown` when there is no answer. */
export type RegoModule = (input: string) => string[];

export const regoModuleOf = weakMemo((wasm: Uint8Array): RegoModule => {
  const compiled = lazy(() => new WebAssembly.Module(metered(wasm)));
  let idle: Instance | undefined;
  const evaluate = (input: string): RegoValue => {
    const instance = idle ?? new Instance(compiled());
    // One that is stopped halfway is not fit to run again.
    idle = undefined;
    const results = instance.evaluate(input);
    if (!instance.hasGrown) idle = instance;
    return results;
  };
  return (input) => {
    try {
      return messagesIn(boundedExpression(() => evaluate(input)));
    } catch (error) {
      throw isUnknown(error) ? error : new Unknown(`its compiled Rego failed: ${(error as Error).message}`);
    }
  };
});

/** As in Gatekeeper, a violation without a `msg` is none. */
function messagesIn(results: RegoValue): string[] {
  const field = (term: RegoValue | undefined, key: string): RegoValue | undefined =>
    isObject(term) ? term.get(key) : undefined;
  const violations = itemsOf(field(itemsOf(results)?.[0], 'result'));
  if (!violations) throw new Unknown('its rule violation gives no set');
  return violations.flatMap((violation) => {
    const message = field(violation, 'msg');
    if (message !== undefined && typeof message !== 'string') throw new Unknown('the msg of a violation is no string');
    return message ?? [];
  });
}
