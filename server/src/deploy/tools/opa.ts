// Compiles the Rego of Gatekeeper's templates to WebAssembly with the user's `opa`, which runs none of it.
import type { RegoBuild, RegoProgram } from '../../policy/gatekeeper/rego/program';
import { attempt } from '../../util/attempt';
import { NotRendered, orReason, ToolError } from '../not-rendered';
import { unpack } from '../remote/archive';
import type { Job } from './job';
import { Runner } from './runner';

const MAX_BUNDLE_BYTES = 32 * 2 ** 20;
const CAPABILITIES = 'capabilities.json';
const BUNDLE = 'bundle.tar.gz';

/** The first error that `opa check` names. */
const MISTAKE = /module-(\d+)\.rego:(\d+): rego_\w+: (.*?)(?: rego_\w+: error limit reached.*)?$/;

export class RegoCompiler {
  private readonly runner: Runner;

  constructor(cacheDir?: string) {
    this.runner = new Runner(cacheDir);
  }

  async build(program: RegoProgram): Promise<RegoBuild> {
    const wasm = await orReason(() => this.compile(program));
    if (!(wasm instanceof NotRendered)) return { wasm };
    // Only a mistake in the text as it is written is the user's.
    const check = (): Promise<string> => this.run(program, program.written, ['check', '--max-errors=1']);
    const checked = wasm instanceof ToolError ? await orReason(check) : undefined;
    const [, module, line, why] = (checked instanceof ToolError && MISTAKE.exec(checked.message)) || [];
    if (why) {
      const mistake = { module: Number(module), line: Number(line) };
      const code = program.written[mistake.module]?.split('\n')[mistake.line - 1] ?? '';
      return { why: withQuote(why, code), mistake };
    }
    const cure = wasm.cure ? `. ${wasm.cure.replace(/\.$/, '')}` : '';
    return { why: `its Rego is compiled by opa, and ${wasm.message}${cure}` };
  }

  private async compile(program: RegoProgram): Promise<Uint8Array> {
    const args = ['build', '--target=wasm', `--entrypoint=${program.entrypoint}`, `--output=${BUNDLE}`];
    const bundle = Buffer.from(await this.run(program, program.modules, args, BUNDLE), 'base64');
    const wasm = readOutput(() => unpack(bundle, MAX_BUNDLE_BYTES, { rooted: true }).get('policy.wasm'));
    // A buffer may be a view of a larger one, all of which would go to the other thread.
    return Uint8Array.from(wasm);
  }

  private async run(
    program: RegoProgram,
    modules: readonly string[],
    args: string[],
    output?: Job['output'],
  ): Promise<string> {
    const sources = modules.map((text, index) => [`module-${index}.rego`, text] as const);
    const files = new Map([...sources, [CAPABILITIES, await this.capabilitiesFor(program)]]);
    const version = program.version === 'v0' ? ['--v0-compatible'] : [];
    const all = [...args, ...version, `--capabilities=${CAPABILITIES}`, ...sources.map(([name]) => name)];
    return this.runner.run({ tool: 'opa', files, folder: '.', args: all, output });
  }

  /** Its own, with no host that it may reach. A function such as `http.send` is only declared: no module is given it. */
  private async capabilitiesFor({ hostFunctions }: RegoProgram): Promise<string> {
    const text = await this.runner.run({
      tool: 'opa',
      files: new Map(),
      folder: '.',
      args: ['capabilities', '--current'],
    });
    const own = readOutput(() => JSON.parse(text) as { builtins: object[]; features?: string[] });
    const any = { type: 'any' };
    const added = Object.entries(hostFunctions).map(([name, length]) => ({
      name,
      decl: { type: 'function', args: Array.from({ length }, () => any), result: any },
    }));
    const features = [...(own.features ?? []), 'rego_v1_import'];
    return JSON.stringify({ ...own, builtins: [...own.builtins, ...added], features, allow_net: [] });
  }
}

/** A syntax error ends with its line of code and a caret below that, which the runner has joined to one line. */
function withQuote(why: string, code: string): string {
  const quoted = code.trim().replace(/\s+/g, ' ');
  const reason = why.replace(` ${quoted} ^`, '').replace(/ \^$/, '');
  return quoted ? `${reason}, in the line "${quoted}"` : reason;
}

function readOutput<T>(read: () => T | undefined): T {
  const value = attempt(read)?.value;
  if (!value) throw new NotRendered('opa wrote something that Podmit cannot read');
  return value;
}
