/** A map that drops the entry written longest ago, so that a long editor session does not grow without end. */
export class BoundedMap<K, V> extends Map<K, V> {
  constructor(private readonly capacity: number) {
    super();
  }

  override set(key: K, value: V): this {
    this.delete(key);
    for (const oldest of this.keys()) {
      if (this.size < this.capacity) break;
      this.delete(oldest);
    }
    return super.set(key, value);
  }
}
