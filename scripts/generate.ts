import fs from 'node:fs';
import path from 'node:path';
import { generatedFiles } from './generated';

fs.rmSync('docs/rules', { recursive: true, force: true });
for (const [file, text] of await generatedFiles()) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}
