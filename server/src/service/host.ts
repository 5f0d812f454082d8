// What all projects of a workspace share.
import type { Clusters } from '../cluster/clusters';
import type { Overrides } from '../cluster/clusters';
import type { ClusterFacts } from '../cluster/facts';
import type { ClusterNames } from '../engine/report';
import type { ConfigStore } from '../project/config/store';
import type { Files } from '../project/files/files';
import type { ProjectContents } from '../project/project-index';
import type { InspectorOptions } from '../signatures/inspector';

/** What the command line or the editor says. It is replaced as a whole, and never changed. */
export interface WorkspaceSettings extends Overrides {
  /** The working folder and the folders that the user named, or the editor's workspace folders. */
  readonly folders: readonly string[];
  /** The files and folders that the user named. An overlay among them is rendered even if another includes it. */
  readonly named?: readonly string[];
  /** The only cluster to report on. */
  readonly cluster?: string;
  readonly configFile?: string;
  /** Files or folders of policies that apply besides those of the config. */
  readonly policyPaths?: readonly string[];
  /** The folder that is published at each address. These go before those of the config. */
  readonly sources?: ReadonlyMap<string, string>;
  /** Sentences name the commands of the palette, and not those of the command line. */
  readonly isEditor?: boolean;
  /** No program may be started, not even git. */
  readonly untrusted?: boolean;
  /** Why Helm, Kustomize and OPA may not run, as the end of a sentence. */
  readonly renderForbidden?: string;
  /** Images are to be shown, so the line of each must be found. */
  readonly locatesImages?: boolean;
  /** Every file will be checked more than once, and not only those with a buffer. */
  readonly keepsChecks?: boolean;
  readonly registries?: InspectorOptions;
}

export interface ProjectHost {
  readonly files: Files;
  readonly settings: WorkspaceSettings;
  readonly configs: ConfigStore;
  /** For a fault in Podmit itself. */
  readonly onFault: (error: unknown, file: string) => void;
}

/** What is known of a project before anything is rendered. */
export interface ProjectOutline {
  readonly root: string;
  readonly host: ProjectHost;
  readonly contents: ProjectContents;
  readonly clusters: Clusters;
}

/** Some clusters that have the same facts. */
export interface ClusterGroup {
  readonly clusters: ClusterNames;
  readonly facts: ClusterFacts;
}
