// Which programs render or compile, where they are, and the environment that keeps them to themselves.
import path from 'node:path';
import { findOnPath } from '../../system/programs';
import { NotRendered } from '../not-rendered';

export type Tool = 'helm' | 'kustomize' | 'opa';

export interface Program {
  readonly name: string;
  readonly file: string;
  /** The first arguments with which it renders. */
  readonly command: readonly string[];
  readonly versionCommand: readonly string[];
}

/** The first that is installed is used. */
const PROGRAMS: Readonly<Record<Tool, readonly Omit<Program, 'file'>[]>> = {
  helm: [{ name: 'helm', command: ['template'], versionCommand: ['version'] }],
  kustomize: [
    { name: 'kustomize', command: ['build'], versionCommand: ['version'] },
    { name: 'kubectl', command: ['kustomize'], versionCommand: ['version', '--client'] },
  ],
  opa: [{ name: 'opa', command: [], versionCommand: ['version'] }],
};

export function findProgram(tool: Tool): Program {
  for (const program of PROGRAMS[tool]) {
    const file = findOnPath(program.name);
    if (file) return { ...program, file };
  }
  throw new NotRendered(
    `${PROGRAMS[tool].map(({ name }) => name).join(' or ')} was not found on the PATH`,
    undefined,
    'Install it.',
  );
}

/** Those of mise, asdf, proto and aqua. */
export function isShim({ file }: Program): boolean {
  return /[\\/](?:shims|aquaproj-aqua[\\/]bin)[\\/][^\\/]+$/.test(file);
}

/** A shim finds its version from the working folder. That is not the project, whose settings must not choose what runs. */
export function shimCure({ name }: Program): string {
  return `It runs outside the project. Give it a global version, or put the folder of "mise which ${name}" or "asdf which ${name}" on the PATH.`;
}

/** The rest of the user's environment stays, because version managers' shims need it. */
export function sealedEnvironment(scratch: string): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(?:HELM_|KUBE|KUSTOMIZE_|OPA_)/i.test(name));
  return {
    ...Object.fromEntries(inherited),
    KUBECONFIG: path.join(scratch, 'kubeconfig'),
    KUBERC: 'off',
    HELM_CACHE_HOME: scratch,
    HELM_CONFIG_HOME: scratch,
    HELM_DATA_HOME: scratch,
    HELM_NO_PLUGINS: '1',
    KUSTOMIZE_PLUGIN_HOME: scratch,
    // Remote bases are refused before this point. Should one slip through, git may use no transport.
    GIT_ALLOW_PROTOCOL: 'none',
  };
}
