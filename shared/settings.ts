/** The section of the editor's configuration that holds the settings. */
export const SECTION = 'podmit';

/** When registries are contacted. `ask` becomes `auto` or `manual` once the user has answered. */
export const VERIFY_MODES = ['ask', 'auto', 'manual', 'off'] as const;
export type VerifyMode = (typeof VERIFY_MODES)[number];

/** Besides these, `initializationOptions` may hold the settings. */
export interface InitializationOptions {
  /** When false, nothing is run or contacted for the workspace. An editor that has no such notion leaves it out. */
  readonly trusted?: boolean;
  /** The client handles everything in `messages.ts`. No other client is sent any of it. */
  readonly customMessages?: boolean;
}

/** When a chart that is not in the cache is fetched. */
export const FETCH_MODES = ['ask', 'auto', 'manual'] as const;
