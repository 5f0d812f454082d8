// The order in which files are published to an editor: the one being typed in first, then the other open ones, then the rest.
import { setImmediate as nextTurn } from 'node:timers/promises';

/** A queued message takes up to this many turns of the event loop to be read and handled. */
const TURNS_PER_MESSAGE = 4;

export class PublishQueue {
  private readonly edited = new Set<string>();
  private readonly open = new Set<string>();
  private readonly closed = new Set<string>();
  private edits = 0;
  private draining = false;

  /** `publish` never rejects. `edited` says that the file has a new version, which must get an answer. */
  constructor(private readonly publish: (file: string, edited: boolean) => Promise<void>) {}

  add(file: string, reason: 'edited' | 'open' | 'closed'): void {
    this[reason].add(file);
    if (reason === 'edited') this.edits++;
    if (this.draining) return;
    this.draining = true;
    void this.drain();
  }

  private async drain(): Promise<void> {
    await nextTurn();
    for (let queue = this.next(); queue; queue = this.next()) {
      if (queue === this.edited) await this.catchUp();
      const [file = ''] = queue;
      queue.delete(file);
      await this.publish(file, queue === this.edited);
      await nextTurn();
    }
    this.draining = false;
  }

  private next(): Set<string> | undefined {
    return [this.edited, this.open, this.closed].find(({ size }) => size > 0);
  }

  /** Lets keystrokes that have queued up be read first, so that one check serves them all. */
  private async catchUp(): Promise<void> {
    let quietTurns = 0;
    while (quietTurns < TURNS_PER_MESSAGE) {
      const before = this.edits;
      await nextTurn();
      quietTurns = this.edits === before ? quietTurns + 1 : 0;
    }
  }
}
