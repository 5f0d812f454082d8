import path from 'node:path';
import { objectKey } from '../../kubernetes/resource';
import { fileOfOutput, renderingOfFile } from '../derived';
import type { RenderContext, Rendering } from '../target';

/** The rendering with another text, which has the same documents in the same order. */
export async function rewritten(rendering: Rendering, text: string, context: RenderContext): Promise<Rendering> {
  const output = fileOfOutput(path.join(context.sources.root, 'podmit-rewritten.yaml'), rendering, text);
  const { trace } = await renderingOfFile(output, context);
  // The earlier text may have told its resources apart by their offsets, which have moved.
  return {
    ...rendering,
    text,
    trace,
    resourceId: objectKey,
  };
}
