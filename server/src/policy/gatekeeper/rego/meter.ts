// Makes a WebAssembly module count its work, so that it can be stopped without a clock.
//
// Each function and each round of a loop takes one tick from a counter. When none is left, the module asks its host for
// more through a function that it imports anyway. The counter is a new last global, so no index in the module changes.
import { Unknown } from '../../../kubernetes/tristate';

/** The name under which the counter is exported. */
export const TICKS = 'podmit_ticks';
/** The import that is called for more ticks, and the first argument that says so. No function of OPA has that number. */
const REFILL_IMPORT = 'opa_builtin0';
export const REFILL = -1;

const HEADER_BYTES = 8;
const SECTION = { custom: 0, imports: 2, globals: 6, exports: 7, code: 10 };
const KIND = { function: 0, memory: 2, global: 3 };
const OP = { loop: 0x03, if: 0x04, end: 0x0b, call: 0x10, get: 0x23, set: 0x24, const: 0x41, eqz: 0x45, sub: 0x6b };
const [I32, MUTABLE, NO_RESULT, MINUS_ONE] = [0x7f, 0x01, 0x40, 0x7f];

/** For each range of opcodes, how many integers follow. The others are in `skipOperands`. */
const INTEGER_OPERANDS: readonly (readonly [first: number, last: number, count: number])[] = [
  [0x00, 0x01, 0],
  [0x02, 0x04, 1],
  [0x05, 0x05, 0],
  [0x0b, 0x0b, 0],
  [0x0c, 0x0d, 1],
  [0x0f, 0x0f, 0],
  [0x10, 0x10, 1],
  [0x11, 0x11, 2],
  [0x1a, 0x1b, 0],
  [0x20, 0x24, 1],
  [0x28, 0x3e, 2],
  [0x3f, 0x42, 1],
  [0x45, 0xc4, 0],
];
const COUNTS = Array.from(
  { length: 256 },
  (_, opcode) => INTEGER_OPERANDS.find(([first, last]) => first <= opcode && opcode <= last)?.[2],
);

class ByteReader {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  byte(): number {
    return this.bytes[this.at++] ?? unreadable();
  }

  /** In LEB128. A signed one is only ever skipped. */
  integer(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.byte();
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }

  skipIntegers(count: number): void {
    for (let left = count; left > 0; left--) this.integer();
  }

  /** Bytes with their length before them. */
  sized(): Uint8Array {
    const length = this.integer();
    return this.bytes.subarray(this.at, (this.at += length));
  }
}

/** Throws an `Unknown` for a module with anything that OPA is not known to write. */
export function metered(wasm: Uint8Array): Uint8Array {
  const reader = new ByteReader(wasm.subarray(HEADER_BYTES));
  const sections = new Map<number, Uint8Array>();
  while (!reader.isDone) sections.set(reader.byte(), reader.sized());
  sections.delete(SECTION.custom);
  const open = (id: number): ByteReader => new ByteReader(sections.get(id) ?? unreadable());
  const append = (id: number, entry: readonly number[]): void => {
    const list = open(id);
    const count = list.integer();
    sections.set(id, Buffer.concat([encode(count + 1), list.bytes.subarray(list.at), Uint8Array.from(entry)]));
  };

  const counter = encode(open(SECTION.globals).integer());
  const refill = encode(indexOfRefill(open(SECTION.imports)));
  const askIfEmpty = [OP.get, ...counter, OP.eqz, OP.if, NO_RESULT];
  const ask = [OP.const, MINUS_ONE, OP.const, 0, OP.call, ...refill, OP.set, ...counter, OP.end];
  const takeOne = [OP.get, ...counter, OP.const, 1, OP.sub, OP.set, ...counter];
  const tick = Uint8Array.from([...askIfEmpty, ...ask, ...takeOne]);

  append(SECTION.globals, [I32, MUTABLE, OP.const, 0, OP.end]);
  append(SECTION.exports, [TICKS.length, ...Buffer.from(TICKS), KIND.global, ...counter]);
  const code = open(SECTION.code);
  const bodies = Array.from({ length: code.integer() }, () => withTicks(code.sized(), tick));
  sections.set(SECTION.code, Buffer.concat([encode(bodies.length), ...bodies.flatMap(withLength)]));
  const parts = [...sections].flatMap(([id, content]) => [Uint8Array.of(id), ...withLength(content)]);
  return Buffer.concat([wasm.subarray(0, HEADER_BYTES), ...parts]);
}

function indexOfRefill(imports: ByteReader): number {
  const functions: string[] = [];
  for (let left = imports.integer(); left > 0; left--) {
    imports.sized();
    const name = Buffer.from(imports.sized()).toString();
    const kind = imports.byte();
    if (kind === KIND.function) functions.push(name);
    else if (kind !== KIND.memory) unreadable();
    // A function has its type. A memory has its least size, and its greatest if a flag says so.
    imports.skipIntegers(kind === KIND.function ? 1 : 1 + imports.byte());
  }
  return functions.includes(REFILL_IMPORT) ? functions.indexOf(REFILL_IMPORT) : unreadable();
}

function withTicks(body: Uint8Array, tick: Uint8Array): Uint8Array {
  const reader = new ByteReader(body);
  // Each group of local variables has a count and a type.
  reader.skipIntegers(2 * reader.integer());
  const parts = [body.subarray(0, reader.at), tick];
  let copied = reader.at;
  while (!reader.isDone) {
    const opcode = reader.byte();
    skipOperands(opcode, reader);
    if (opcode === OP.loop) parts.push(body.subarray(copied, (copied = reader.at)), tick);
  }
  return Buffer.concat([...parts, body.subarray(copied)]);
}

function skipOperands(opcode: number, reader: ByteReader): void {
  const count = COUNTS[opcode];
  if (count !== undefined) reader.skipIntegers(count);
  // `br_table`, then the two floating constants, then the conversions that saturate.
  else if (opcode === 0x0e) reader.skipIntegers(reader.integer() + 1);
  else if (opcode === 0x43) reader.at += 4;
  else if (opcode === 0x44) reader.at += 8;
  else if (opcode !== 0xfc || reader.integer() > 7) unreadable();
}

function withLength(content: Uint8Array): Uint8Array[] {
  return [encode(content.length), content];
}

function encode(value: number): Uint8Array {
  return value < 128 ? Uint8Array.of(value) : Uint8Array.of(128 | (value & 127), ...encode(value >>> 7));
}

function unreadable(): never {
  throw new Unknown('Podmit cannot read what this version of opa compiles');
}
