// Manifests, registries and certificates supply text that Podmit shows. Here it is kept from becoming anything else.
import { MarkupKind } from 'vscode-languageserver';
import { mask, type Secrets } from '../util/mask';
import { codeSpan, withoutLinks } from '../util/words';

export interface Markup {
  readonly kind: MarkupKind;
  readonly text: (text: string) => string;
  readonly code: (text: string) => string;
  readonly strong: (text: string) => string;
  readonly link: (text: string, target: string) => string;
}

/** Masks credentials, and spells out line breaks, control characters and those that are invisible or reverse text. */
export function visible(text: string): string {
  return mask(text).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** For a diagnostic, a title or a tooltip. A policy's message may well be written over several lines. */
export function oneLine(text: string, secrets?: Secrets): string {
  return visible(mask(text, secrets).replace(/[\t\r\n]+/g, ' '));
}

/** For a notification or the top of a view, where VS Code turns `[text](command:…)` into a button. */
export function notice(text: string, secrets: Secrets): string {
  return withoutLinks(visible(mask(text, secrets)));
}

/** The same markup, which masks the secrets before it escapes them. */
export function masking({ kind, text, code, strong, link }: Markup, secrets: Secrets): Markup {
  return {
    kind,
    text: (plain) => text(mask(plain, secrets)),
    code: (plain) => code(mask(plain, secrets)),
    strong,
    link,
  };
}

/** Also escapes what would make a bare address into a link. */
function escape(text: string): string {
  return visible(text).replace(/[\\`*_[\]<>&~|#$@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

export const MARKDOWN: Markup = {
  kind: MarkupKind.Markdown,
  text: escape,
  code: (text) => codeSpan(visible(text)),
  strong: (text) => `**${escape(text)}**`,
  link: (text, target) => `[${escape(text)}](<${target}>)`,
};

export const PLAIN_TEXT: Markup = {
  kind: MarkupKind.PlainText,
  text: visible,
  code: visible,
  strong: visible,
  link: visible,
};
