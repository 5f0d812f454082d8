// What a person does in the editor, and what they see.
import type { Page } from 'playwright-core';
import { vi } from 'vitest';

const ATTEMPT = { timeout: 5000 };

/** The editor redraws by itself, and a gesture that meets a redraw is lost. A person would just repeat it. */
const persistently = <T>(gesture: () => Promise<T>) => vi.waitFor(gesture, { timeout: 60_000 });

export function workbench(page: Page) {
  /** The editor draws spaces as no-break spaces. */
  const plain = (texts: string[]) => texts.map((text) => text.replaceAll('\u00a0', ' '));
  const lines = page.locator('.editor-instance .view-line');
  const toast = (text: string | RegExp) => page.locator('.notification-toast').filter({ hasText: text });
  const screenshot = (name: string) => page.screenshot({ path: `test-results/${name}.png`, animations: 'disabled' });

  async function quickPick(typed: string, label: string) {
    const entry = page.locator('.quick-input-list .label-name').getByText(label, { exact: true }).first();
    await persistently(async () => {
      await page.keyboard.press('F1');
      await page.locator('.quick-input-box input').fill(typed, ATTEMPT);
      await entry.waitFor(ATTEMPT);
    });
    await entry.click();
    await page.mouse.move(0, 0); // A resting pointer opens tooltips.
  }

  /** The middle of the last token of the line that holds the text. */
  async function pointAt(text: string) {
    const box = await lines
      .filter({ hasText: new RegExp(text.replaceAll(' ', '\\s')) })
      .getByText(text.split(' ').at(-1)!)
      .last()
      .boundingBox();
    return [box!.x + box!.width / 2, box!.y + box!.height / 2] as const;
  }

  return {
    toast,
    status: page.locator('[id="podmit.podmit.status"]'),
    squiggles: (severity: 'error' | 'warning' | 'info') => page.locator(`.squiggly-${severity}`),
    lens: (title: RegExp) => page.locator('.codelens-decoration').getByText(title),
    palette: (title: string) => quickPick(`>${title}`, title),
    async openFile(name: string) {
      await quickPick(name, name.split('/').at(-1)!);
      await page.locator(`.editor-instance .monaco-editor[data-uri$="/${name}"] .view-line`).first().waitFor();
    },
    /** The lines on screen, with their inlay hints. The page does not hold them in order. */
    async text() {
      // A line that is redrawn meanwhile has left the page, and only its style still says where it was.
      const rows = await lines.evaluateAll((all) =>
        all.map((line) => [parseFloat(line.style.top), line.textContent] as const),
      );
      return plain(rows.sort(([a], [b]) => a - b).map(([, text]) => text)).join('\n');
    },
    /** Each line that has an image's failure drawn beside it in colour, followed by that text. */
    alerts: () =>
      lines.locator('span').evaluateAll((spans) =>
        spans.flatMap((span) => {
          const { content, backgroundColor } = getComputedStyle(span, '::after');
          const isColoured = content.startsWith('"') && backgroundColor !== 'rgba(0, 0, 0, 0)';
          return isColoured ? `${span.closest('.view-line')!.textContent} ${content.slice(1, -1).trim()}` : [];
        }),
      ),
    /** The body of the rendered page that is in view. */
    webview: page.frameLocator('iframe.webview.ready:visible').frameLocator('#active-frame').locator('body'),
    /** Rests the pointer on the text and takes a screenshot of the hover. Then follows a link in it, or closes it. */
    async hover(text: string, name: string, link?: string) {
      const widget = page.locator('.monaco-resizable-hover .monaco-hover:not(.hidden)');
      await persistently(async () => {
        await page.mouse.move(0, 0);
        await page.mouse.move(...(await pointAt(text)), { steps: 3 });
        await widget.locator('.markdown-hover').first().waitFor(ATTEMPT);
      });
      const content = widget.locator('.monaco-hover-content');
      const needsScrolling = await content.evaluate(({ scrollHeight, clientHeight }) => scrollHeight > clientHeight);
      const shown = { text: await widget.innerText(), links: await widget.locator('a').count(), needsScrolling };
      await screenshot(name);
      if (link) await widget.getByText(link, { exact: true }).first().click();
      await page.mouse.move(0, 0, { steps: 3 });
      await page.keyboard.press('Escape');
      await widget.waitFor({ state: 'hidden' });
      return shown;
    },
    /** Clicks the text and then the lightbulb, until the menu is this line's and not the last one's. Gives its titles. */
    async lightbulb(text: string, first: RegExp) {
      const bulb = page.locator('.lightBulbWidget, .glyph-margin-widgets [class*="lightbulb"]');
      const rows = page.locator('.action-widget .monaco-list-row.action .title');
      await persistently(async () => {
        await page.keyboard.press('Escape');
        // Escape hides the lightbulb, and only a cursor that moves brings it back.
        await page.keyboard.press('Home');
        await page.mouse.click(...(await pointAt(text)));
        await bulb.filter({ visible: true }).first().click(ATTEMPT);
        await page.mouse.move(0, 0);
        await rows.first().filter({ hasText: first }).waitFor(ATTEMPT);
      });
      return plain(await rows.allTextContents());
    },
    /** Takes the first entry of the open menu. An invisible overlay would swallow a click. */
    acceptFirst: () => page.keyboard.press('Enter'),
    async acceptLast() {
      await page.keyboard.press('ArrowUp');
      await page.keyboard.press('Enter');
    },
    async openWalkthrough(title: string) {
      await quickPick('>Welcome: Open Walkthrough...', 'Welcome: Open Walkthrough...');
      await page.locator('.quick-input-list .label-name').getByText(title).click();
    },
    async isTicked(step: string) {
      const mark = page.locator('.getting-started-step').filter({ hasText: step }).locator('[data-done-step-id]');
      return /\bcomplete\b/.test((await mark.getAttribute('class'))!);
    },
    answer: (question: string, button: string) => toast(question).getByRole('button', { name: button }).click(),
    screenshot,
  };
}
