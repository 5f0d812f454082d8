import type { Overrides } from '../project/environment';
import type { InspectorOptions } from '../signatures/inspector';

/** What the command line or the editor says. It is replaced as a whole, and never changed. */
export interface WorkspaceSettings extends Overrides {
  /** The working folder and the folders that the user named, or the editor's workspace folders. */
  readonly folders: readonly string[];
  /** The files and folders that the user named. An overlay among them is rendered even if another includes it. */
  readonly named?: readonly string[];
  readonly configFile?: string;
  /** Files or folders of policies that apply besides those of the config. */
  readonly policyPaths?: readonly string[];
  /** No program may be started, not even git. */
  readonly untrusted?: boolean;
  /** Why Helm and Kustomize may not run, as the end of a sentence. */
  readonly renderForbidden?: string;
  /** Set by an editor, which must stay responsive: the script that summarizes a large file in another thread. */
  readonly summaryWorker?: string;
  readonly registries?: InspectorOptions;
}
