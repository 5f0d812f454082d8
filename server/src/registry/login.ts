export interface Login {
  /** A password and an identity token are exchanged for a token. A registry token is sent as it is. */
  readonly type: 'password' | 'identity-token' | 'registry-token';
  /** For a password, `user:password`. */
  readonly secret: string;
}

export interface LoginSearch {
  readonly login?: Login;
  /** Why a place that may hold a login could not be read. Never quotes what it holds. */
  readonly problem?: string;
}
