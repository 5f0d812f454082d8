// Reads DER one level at a time. A revocation list can have a million entries, which is too many to build a tree of.
import { ASN1Obj } from '@sigstore/core';

export const TAG = { boolean: 0x01, integer: 0x02, octets: 0x04, sequence: 0x30, uri: 0x86 };
const TIME_TAGS = new Set([0x17, 0x18]);
const FIRST_NUMBERED_TAG = 0xa0;
const LONG_LENGTH = 0x80;
/** The time to read a number grows with the square of its length. */
const MAX_PRIMITIVE_BYTES = 256;

/** One element. Its methods throw if it is not what they expect. */
export class Der {
  private constructor(
    /** With its tag and length. */
    readonly bytes: Buffer,
    readonly content: Buffer,
  ) {}

  static parse(bytes: Buffer): Der {
    const element = Der.firstIn(bytes);
    if (element.bytes.length < bytes.length) throw new Error('Something follows the element.');
    return element;
  }

  private static firstIn(bytes: Buffer): Der {
    const length = bytes.readUInt8(1);
    const start = length < LONG_LENGTH ? 2 : 2 + length - LONG_LENGTH;
    const end = start + (length < LONG_LENGTH ? length : bytes.readUIntBE(2, start - 2));
    if (end > bytes.length) throw new Error('The element is cut off.');
    return new Der(bytes.subarray(0, end), bytes.subarray(start, end));
  }

  *[Symbol.iterator](): Generator<Der, void> {
    for (let rest = this.content; rest.length > 0;) {
      const child = Der.firstIn(rest);
      yield child;
      rest = rest.subarray(child.bytes.length);
    }
  }

  get tag(): number {
    return this.bytes.readUInt8(0);
  }

  get isTime(): boolean {
    return TIME_TAGS.has(this.tag);
  }

  at(index: number): Der {
    let position = 0;
    for (const child of this) if (position++ === index) return child;
    throw new Error('An element is missing.');
  }

  /** The optional child that ASN.1 writes as `[number]`. */
  numbered(number: number): Der | undefined {
    for (const child of this) if (child.tag === FIRST_NUMBERED_TAG + number) return child;
    return undefined;
  }

  oid(): string {
    return this.primitive().toOID();
  }

  integer(): bigint {
    return this.primitive().toInteger();
  }

  boolean(): boolean {
    return this.primitive().toBoolean();
  }

  bits(): number[] {
    return this.primitive().toBitString();
  }

  date(): Date {
    return this.primitive().toDate();
  }

  private primitive(): ASN1Obj {
    if (this.bytes.length > MAX_PRIMITIVE_BYTES) throw new Error('The element is too long.');
    return ASN1Obj.parseBuffer(Buffer.from(this.bytes));
  }
}
