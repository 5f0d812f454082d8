// Manifests, registries and certificates supply text that Podmit shows. Here it is kept from becoming anything else.
import { MarkupKind } from 'vscode-languageserver';

export interface Markup {
  readonly kind: MarkupKind;
  readonly text: (text: string) => string;
  readonly code: (text: string) => string;
  readonly strong: (text: string) => string;
  readonly link: (text: string, target: string) => string;
}

/** Spells out line breaks, control characters and those that are invisible or reverse the text around them. */
export function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/** For a notification, where VS Code turns `[text](command:…)` into a button and offers no way to escape it. */
export function withoutLinks(text: string): string {
  return visible(text).replaceAll('](', '] (');
}

/** Also escapes what would make a bare address into a link. */
function escape(text: string): string {
  return visible(text).replace(/[\\`*_[\]<>&~|#$@]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}

function codeSpan(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 0);
  const fence = '`'.repeat(longest + 1);
  const padding = longest > 0 ? ' ' : '';
  return fence + padding + visible(text) + padding + fence;
}

export const MARKDOWN: Markup = {
  kind: MarkupKind.Markdown,
  text: escape,
  code: codeSpan,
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
