// An inlay hint is always a faint grey. So a hint that reports a failure is drawn as a decoration, which may have a colour.
import {
  Range,
  ThemeColor,
  window,
  workspace,
  type DecorationOptions,
  type Disposable,
  type InlayHint,
  type TextDocument,
} from 'vscode';
import type { Middleware } from 'vscode-languageclient/node';
import { ALERT } from '../../shared/messages';

export class Alerts implements Disposable {
  private readonly style = window.createTextEditorDecorationType({
    after: {
      color: new ThemeColor('statusBarItem.errorForeground'),
      backgroundColor: new ThemeColor('statusBarItem.errorBackground'),
    },
  });
  private drawn = new WeakMap<TextDocument, DecorationOptions[]>();
  private readonly listeners = [
    window.onDidChangeVisibleTextEditors(() => this.draw()),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('editor.inlayHints') && this.clear()),
  ];

  /** VS Code asks for one part of a document at a time, but its decorations are all set at once. */
  readonly provideInlayHints: Middleware['provideInlayHints'] = async (document, range, token, next) => {
    const hints = await next(document, new Range(0, 0, document.lineCount, 0), token);
    if (!hints || token.isCancellationRequested) return hints;
    this.drawn.set(document, hints.filter(isAlert).map(decorationOf));
    this.draw(document);
    return hints.filter((hint) => !isAlert(hint) && range.contains(hint.position));
  };

  clear(): void {
    this.drawn = new WeakMap();
    this.draw();
  }

  dispose(): void {
    for (const one of [this.style, ...this.listeners]) one.dispose();
  }

  private draw(only?: TextDocument): void {
    for (const editor of window.visibleTextEditors)
      if (!only || editor.document === only) editor.setDecorations(this.style, this.drawn.get(editor.document) ?? []);
  }
}

function isAlert({ label }: InlayHint): boolean {
  return typeof label === 'string' && label.includes(ALERT);
}

function decorationOf({ position, label, paddingLeft }: InlayHint): DecorationOptions {
  const contentText = `\u00a0${(label as string).replaceAll(ALERT, '')}\u00a0`;
  const margin = paddingLeft ? '0 0 0 1ch' : '0 1ch 0 0';
  return { range: new Range(position, position), renderOptions: { after: { contentText, margin } } };
}
