// What the VS Code extension and the server say to each other beyond the protocol.
import { NotificationType, NotificationType0, RequestType, RequestType0 } from 'vscode-languageserver';
import type { HttpOutcome, HttpRequest } from './http';
import type { VerifyMode } from './settings';

/** For `workspace/executeCommand`. Each resolves to the sentence that it showed. */
export const COMMANDS = {
  /** Takes a document's URI. */
  verifyImages: 'podmit.verifyImages',
  verifyWorkspace: 'podmit.verifyWorkspace',
  /** Takes a document's URI and, to pin only one, an image as it is written. */
  pinImages: 'podmit.pinImages',
  /** Takes a document's URI. */
  makeRestricted: 'podmit.makeRestricted',
  checkWorkspace: 'podmit.checkWorkspace',
  /** Fetches for the whole workspace. Given a document's URI and then `file`, only for that one's project. */
  fetchCharts: 'podmit.fetchCharts',
  /** Takes a `WorkloadSelection`, and hardens those workloads for the restricted level. */
  fixWorkloads: 'podmit.fixWorkloads',
  /** Names the context of the user's kubeconfig, and asks before it reads that cluster. */
  takeSnapshot: 'podmit.takeSnapshot',
  /** Takes a document's URI. Names the context, and asks before it sends the file's workloads there as a dry run. */
  dryRun: 'podmit.dryRun',
  /** Takes a document's URI, an image as it is written, and the issuer and subject of one of its signers. */
  trustSigner: 'podmit.trustSigner',
  /** Takes a document's URI and either an image as it is written or the position of the cursor. */
  trustKey: 'podmit.trustKey',
  /** Takes a document's URI and the number of one of its policies, from 0. Lists the workloads that do not pass it. */
  listWorkloads: 'podmit.listWorkloads',
  /** Takes a document's URI and the position of a finding. Ends once the project is rendered, so that fixes can be tried. */
  awaitFixes: 'podmit.awaitFixes',
  /** Takes a rule's ID, and opens its page. */
  explain: 'podmit.explain',
} as const;

/** It marks an inlay hint that reports a failure. */
export const ALERT = '⚠️ ';

export interface FileStatus {
  /** The Pod Security levels that the file's workloads are held to. */
  readonly levels: readonly string[];
  readonly state:
    | 'clean'
    | 'findings'
    // A workload is refused, although the file shows no finding.
    | 'findings-ignored'
    | 'findings-elsewhere'
    // Its findings are ignored, and only a level that is assumed would refuse it.
    | 'warnings-ignored'
    // These have no findings, but something may still be refused.
    | 'checking'
    | 'images-unverified'
    | 'partly-checked'
    | 'not-rendered'
    | 'broken-config';
  /** How many findings are more than notes. */
  readonly count: number;
  /** Something is being rendered, or an image looked up. */
  readonly isBusy: boolean;
  /** Sentences of plain text. */
  readonly details: readonly string[];
}

/** To the client. There is no status for a file that is closed, or that Podmit has nothing to do with. */
export const StatusNotification = new NotificationType<{ uri: string; status?: FileStatus }>('podmit/status');

/** To the client, which knows the proxy and the system's certificates. The request has passed the server's guard. */
export const SendHttpRequest = new RequestType<HttpRequest, HttpOutcome, void>('podmit/sendHttp');

/** To the client: the user's answer to one of the two questions, to be kept in their settings. */
export const RememberNotification = new NotificationType<{ verify?: VerifyMode; fetch?: VerifyMode }>(
  'podmit/remember',
);

/** To the server: the user now trusts the workspace. */
export const TrustNotification = new NotificationType0('podmit/trust');

/** To the client: what a command found, to be shown with a button to the Problems panel. */
export const SummaryNotification = new NotificationType<{ message: string }>('podmit/summary');

export interface EditedParams {
  readonly message: string;
  /** The URIs of the changed files. */
  readonly unsaved: readonly string[];
  /** They are in the log. */
  readonly hasDetails: boolean;
}

/** To the client: what a command changed, to be shown with buttons that save it and lead to the details. */
export const EditedNotification = new NotificationType<EditedParams>('podmit/edited');

/** To the client: a question that stays until it is answered or cancelled. Answers with one of `answers`. */
export const AskRequest = new RequestType<{ question: string; answers: readonly string[] }, string | null, void>(
  'podmit/ask',
);

/** To the client: lets the user choose one of these key files, or any other in a file dialog. Answers with its path. */
export const PickKeyRequest = new RequestType<
  { title: string; keys: readonly { file: string; label: string }[] },
  string | null,
  void
>('podmit/pickKey');

/** All workloads of a namespace, or the one of this kind and name. */
export interface WorkloadSelection {
  /** The files that they are written in. */
  readonly uris: readonly string[];
  readonly namespace?: string;
  readonly workload?: { readonly kind: string; readonly name: string };
}

/** The line and the character count from 0. */
export interface Place {
  readonly uri: string;
  readonly line: number;
  readonly character: number;
}

export interface ListedPlace {
  /** The heading that it stands under. */
  readonly group: string;
  readonly label: string;
  readonly description: string;
  readonly place: Place;
}

/** To the client: lets the user choose one of these places, and goes there. */
export const ListNotification = new NotificationType<{ title: string; items: readonly ListedPlace[] }>('podmit/list');

/** A cluster, a namespace, a workload or something unchecked in one, or several of those that have one name. */
export interface OverviewRow {
  /** Stays the same from one answer to the next. */
  readonly id: string;
  readonly name: string;
  /** The name, cut if it would push the description out of sight. */
  readonly label: string;
  /** The verdict comes first. */
  readonly description: string;
  readonly state: 'admitted' | 'refused' | 'may-be-refused' | 'not-checked';
  /** Sentences of plain text. */
  readonly details: readonly string[];
  /** That of its first finding, or else where it begins. */
  readonly location?: Place;
  /** What `podmit.fixWorkloads` is to be given, if it may help. */
  readonly fix?: WorkloadSelection;
  readonly children?: readonly OverviewRow[];
  readonly startsClosed?: boolean;
}

export interface OverviewAnswer {
  readonly rows: readonly OverviewRow[];
  /** Sentences on what went unchecked and has no row. */
  readonly warnings: readonly string[];
  /** How many of the parts that were not checked lack something that Fetch Charts may get. */
  readonly unfetched: number;
}

/** To the server, which from then on checks the whole workspace. It answers only once all is rendered and judged. */
export const OverviewRequest = new RequestType0<OverviewAnswer, void>('podmit/overview');

/** To the client, while that request waits: how many charts and overlays are rendered, of those known so far. */
export const OverviewProgressNotification = new NotificationType<{ done: number; total: number }>(
  'podmit/overviewProgress',
);

/** To the client, once after each overview: the answer may be out of date. */
export const OverviewChangedNotification = new NotificationType0('podmit/overviewChanged');
