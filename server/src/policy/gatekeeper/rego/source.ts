// Reads a template's Rego as text: which words it has, and where it needs the cluster.
import { SENDER } from '../../../kubernetes/admission-request';
import { digestOfData } from '../../../util/digest';
import type { RegoProgram } from './program';

export interface Rego {
  readonly program: RegoProgram;
  /** Its names, and those of its strings that could name a field. */
  readonly words: ReadonlySet<string>;
  /** Set if it reads what only the cluster knows in a way that cannot be noticed while it runs. */
  readonly alwaysUnknown?: string;
}

const INVENTORY = "it reads the cluster's objects in data.inventory, which only the cluster can judge";

/**
 * A `reference` becomes a call of the function, so that only a run which gets there has no result. Any other way to
 * reach the same thing matches `otherwise`.
 */
const CLUSTER_READS = [
  {
    name: 'podmit.inventory',
    reference: /(?<![\w.])data\.inventory\b/g,
    otherwise: /(?<![\w.])data\b(?!\.lib\b)/,
    why: INVENTORY,
  },
  { name: 'podmit.sender', reference: /(?<![\w.])\w[\w.]*\.userInfo\b/g, otherwise: /\.userInfo\b/, why: SENDER },
];

/** Why each of these functions has no answer here. */
export const UNANSWERED: Readonly<Record<string, string>> = {
  ...Object.fromEntries(CLUSTER_READS.map(({ name, why }) => [name, why])),
  external_data: 'it asks a provider of external data, which only the cluster can reach',
  'http.send': 'it calls a service with http.send, which only the cluster can reach',
};

const HOST_FUNCTIONS = { ...Object.fromEntries(CLUSTER_READS.map(({ name }) => [name, 0])), external_data: 1 };

/** A comment or a string. */
const TEXT = /(#.*|"(?:[^"\\\n]|\\.)*"|`[^`]*`)/;
/** No call can stand after these words. */
const AFTER_KEYWORD = /\b(?:import|with)\s+$/;

/** Nothing if the first module has no package or no rule `violation`. */
export function readRego(texts: readonly string[], version: RegoProgram['version']): Rego | undefined {
  // Gatekeeper reads no annotations, and a schema in one could name a file or an address.
  const written = texts.map((text) => text.replaceAll(/(#\s*)METADATA/g, '$1metadata'));
  const modules = written.map(askingTheHost);
  const codes = modules.map(codeOf);
  const [own = ''] = codes;
  const name = /^\s*package\s+([\w.]+)/.exec(own)?.[1];
  if (!name || !/\bviolation\b/.test(own)) return undefined;

  const code = codes.join('\n');
  const key = digestOfData([version, written]);
  const entrypoint = `${name.replaceAll('.', '/')}/violation`;
  return {
    program: { key, version, written, modules, entrypoint, hostFunctions: HOST_FUNCTIONS },
    words: new Set(code.match(/\w+/g)),
    alwaysUnknown: CLUSTER_READS.find(({ otherwise }) => otherwise.test(code))?.why,
  };
}

/** Code and text take turns among the parts, and code comes first. */
function mapParts(module: string, onCode: (code: string) => string, onText: (text: string) => string): string {
  return module
    .split(TEXT)
    .map((part, index) => (index % 2 === 0 ? onCode(part) : onText(part)))
    .join('');
}

function askingTheHost(module: string): string {
  const withCalls = (code: string): string =>
    CLUSTER_READS.reduce(
      (text, { name, reference }) =>
        text.replace(reference, (found: string, at: number) =>
          AFTER_KEYWORD.test(text.slice(Math.max(0, at - 80), at)) ? found : `${name}()`,
        ),
      code,
    );
  return mapParts(module, withCalls, (text) => text);
}

/** Without comments and sentences. A string that is one word or a path may be a key, so it stays as a field would. */
function codeOf(module: string): string {
  const asField = (text: string): string => (/^["`][\w./-]+["`]$/.test(text) ? `.${text.slice(1, -1)}` : ' ');
  return mapParts(module, (code) => code, asField);
}
