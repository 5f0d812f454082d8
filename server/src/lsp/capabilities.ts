import { MarkupKind, ResourceOperationKind, type InitializeParams } from 'vscode-languageserver';
import type { InitializationOptions } from '../../../shared/settings';

/** What the client has said that it can do. Podmit works, with less comfort, when it can do none of it. */
export interface ClientFeatures {
  readonly pull: boolean;
  readonly refreshDiagnostics: boolean;
  readonly refreshHints: boolean;
  readonly refreshLenses: boolean;
  readonly markdown: boolean;
  readonly versionedEdits: boolean;
  readonly createFiles: boolean;
  readonly showDocument: boolean;
  readonly configuration: boolean;
  readonly watchSettings: boolean;
  readonly watchFiles: boolean;
  /** It can watch a folder that is outside its workspace. */
  readonly watchElsewhere: boolean;
  readonly workspaceFolders: boolean;
  readonly customMessages: boolean;
}

export function featuresOf({
  capabilities,
  initializationOptions,
}: Pick<InitializeParams, 'capabilities' | 'initializationOptions'>): ClientFeatures {
  const { textDocument = {}, workspace = {}, window = {} } = capabilities;
  const { documentChanges = false, resourceOperations = [] } = workspace.workspaceEdit ?? {};
  const refreshDiagnostics = workspace.diagnostics?.refreshSupport === true;
  const customMessages = (initializationOptions as InitializationOptions | null | undefined)?.customMessages === true;
  // Image results arrive in their own time, so a client that cannot be told to pull again needs them pushed. So does
  // VS Code: it pulls only for files that have a tab, and the others that it holds open would show nothing.
  const needsPush = customMessages || (!refreshDiagnostics && textDocument.publishDiagnostics !== undefined);
  return {
    pull: textDocument.diagnostic !== undefined && !needsPush,
    refreshDiagnostics,
    refreshHints: workspace.inlayHint?.refreshSupport === true,
    refreshLenses: workspace.codeLens?.refreshSupport === true,
    markdown: textDocument.hover?.contentFormat?.includes(MarkupKind.Markdown) === true,
    versionedEdits: documentChanges,
    createFiles: documentChanges && resourceOperations.includes(ResourceOperationKind.Create),
    showDocument: window.showDocument?.support === true,
    configuration: workspace.configuration === true,
    watchSettings: workspace.didChangeConfiguration?.dynamicRegistration === true,
    watchFiles: workspace.didChangeWatchedFiles?.dynamicRegistration === true,
    watchElsewhere: workspace.didChangeWatchedFiles?.relativePatternSupport === true,
    workspaceFolders: workspace.workspaceFolders === true,
    customMessages,
  };
}
