import type { Interceptor } from './server';

/** Accepts the request and never answers. */
export const hang = () => new Promise<never>(() => {});

/** Demands `user:password` on every request. */
export function basicAuth(login: string): Interceptor {
  return ({ headers }) =>
    headers.authorization === `Basic ${btoa(login)}`
      ? undefined
      : { status: 401, headers: { 'www-authenticate': 'Basic realm="test"' } };
}

/**
 * Demands a bearer token. The service at `/token` gives it to anyone, or else only for the `user:password` or the
 * identity token named.
 */
export function tokenAuth(options: { login?: string; identityToken?: string; token?: string } = {}): Interceptor {
  const { login, identityToken, token = 'registry-token' } = options;
  return ({ url, headers, body }) => {
    if (url.startsWith('/token')) {
      if (new URLSearchParams(body).get('refresh_token') === identityToken) {
        return { body: JSON.stringify({ access_token: token }) };
      }
      const welcome = login === undefined ? !identityToken : headers.authorization === `Basic ${btoa(login)}`;
      return welcome ? { body: JSON.stringify({ token }) } : { status: 401 };
    }
    if (headers.authorization === `Bearer ${token}`) return undefined;
    const challenge = `Bearer realm="http://${headers.host}/token",service="test"`;
    return { status: 401, headers: { 'www-authenticate': challenge } };
  };
}
