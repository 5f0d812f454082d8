import type { TextDocument } from 'vscode-languageserver-textdocument';
import type { Finding, ImageReport } from '../engine/report';
import { allFindings, type Verdicts } from '../service/images';
import type { Checked, Workspace } from '../service/workspace';
import { ParseCache } from '../yaml/document';
import type { Documents } from './documents';
import { Ledger } from './ledger';
import type { Preferences } from './preferences';

/** All that is known of a file right now. Every feature is a function of this. */
export interface Review extends Checked {
  /** Valid until the next `await`. */
  readonly lines: TextDocument;
  readonly verdicts: Verdicts;
  /** The images that a registry is being asked about. */
  readonly pending: ReadonlySet<ImageReport>;
  /** With those of the images. */
  readonly findings: readonly Finding[];
}

/** Checks each version of an open file once, however many features ask, and keeps the verdicts on its images. */
export class Reviews {
  private readonly caches = new Map<string, ParseCache>();
  private readonly checks = new Map<string, Checked>();
  private readonly ledgers = new Map<string, Ledger>();

  constructor(
    private readonly workspace: Workspace,
    private readonly documents: Documents,
    private readonly preferences: Preferences,
  ) {}

  /** Waits for no index, rendering or registry. */
  async of(file: string): Promise<Review> {
    await this.preferences.ready;
    let checked = this.check(file);
    if (await this.workspace.prepare(checked)) {
      this.outdate();
      checked = this.check(file);
    }
    const ledger = this.ledgers.get(file);
    const { images } = checked.report;
    const verdicts = new Map(
      images.flatMap((image) => {
        const verdict = ledger?.verdictOn(image);
        return verdict ? [[image, verdict] as const] : [];
      }),
    );
    return {
      ...checked,
      lines: this.documents.linesOf(file, checked.text),
      verdicts,
      pending: new Set(images.filter((image) => ledger?.isPending(image))),
      findings: allFindings(checked, verdicts),
    };
  }

  ledgerOf(file: string): Ledger {
    const ledger = this.ledgers.get(file) ?? new Ledger();
    this.ledgers.set(file, ledger);
    return ledger;
  }

  /** These files, or all, must be checked again. */
  outdate(files: Iterable<string> = this.checks.keys()): void {
    for (const file of files) this.checks.delete(file);
  }

  closed(file: string): void {
    this.checks.delete(file);
    this.caches.delete(file);
  }

  forgetVerdicts(file: string): void {
    this.ledgers.delete(file);
  }

  private check(file: string): Checked {
    if (!this.documents.get(file)) return this.workspace.check(file);
    const cache = this.caches.get(file) ?? new ParseCache();
    const checked = this.checks.get(file) ?? this.workspace.check(file, cache);
    this.caches.set(file, cache);
    this.checks.set(file, checked);
    return checked;
  }
}
