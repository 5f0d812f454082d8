// The order in which files are published to an editor: the open ones first, then the rest.
import { setImmediate as nextTurn } from 'node:timers/promises';

export class PublishQueue {
  private readonly open = new Set<string>();
  private readonly closed = new Set<string>();
  /** Absent while the queue is empty. */
  drained?: Promise<void>;

  /** `publish` never rejects. */
  constructor(private readonly publish: (file: string) => Promise<void>) {}

  add(file: string, state: 'open' | 'closed'): void {
    this[state].add(file);
    this.drained ??= this.drain();
  }

  /** Messages are read between one file and the next. */
  private async drain(): Promise<void> {
    while (this.open.size + this.closed.size > 0) {
      await nextTurn();
      const queue = this.open.size > 0 ? this.open : this.closed;
      const [file = ''] = queue;
      queue.delete(file);
      await this.publish(file);
    }
    this.drained = undefined;
  }
}
