import { parse } from './json.js';

let skew = 0;

// now is the time by the server's clock, where that is clearly not this machine's.
export const now = () => Date.now() + skew;

// search is the query string of those parameters that have a value.
export function search(parameters = {}) {
  const text = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

// path joins segments, each of which may be any text.
export const path = (...segments) => segments.map(encodeURIComponent).join('/');

export const get = (route, parameters, signal) => request(route + search(parameters), { signal });

export const post = (route, body = {}) =>
  request(route, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

// request throws an Error that is fit to show, with the HTTP status if there was one.
async function request(route, options) {
  const response = await fetch(`/v1/${route}`, options).catch(() => {
    throw new Error('The server does not answer. Check that orchestrator serve is running.');
  });
  const ahead = Date.parse(response.headers.get('Date')) - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
  if (response.ok) return parse(await response.text());
  const refusal = await response.json().catch(() => null);
  const message = response.status === 401
    ? 'You are signed out. Open the link that orchestrator serve printed.'
    : refusal?.error?.message ?? `The server answered with status ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}
