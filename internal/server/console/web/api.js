import { watch } from './contact.js';
import { parse } from './json.js';

// A question may be lost with its connection, and is then asked anew.
const longestQuestion = 60000;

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

export const get = (route, parameters, signal) =>
  request(route + search(parameters), { signal: AbortSignal.any([signal, AbortSignal.timeout(longestQuestion)].filter(Boolean)) }, signal);

export const post = (route, body = {}) =>
  request(route, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) });

// optional, given to catch, makes undefined of what the server does not have.
export function optional(error) {
  if (error.status !== 404) throw error;
}

// request throws an Error that is fit to show, with the HTTP status if there was one.
async function request(route, options, signal) {
  const { ok, status, text } = await watch(exchange(route, options), signal).catch(() => {
    const doubt = options.method ? ', so it may or may not have done this' : '';
    throw new Error(`The server does not answer${doubt}. Check that orchestrator serve is running.`);
  });
  if (ok) return parse(text);
  const refusal = await new Response(text).json().catch(() => null);
  const message = status === 401
    ? 'You are signed out.'
    : refusal?.error?.message ?? `The server answered with status ${status}.`;
  throw Object.assign(new Error(message), { status });
}

async function exchange(route, options) {
  const response = await fetch(`/v1/${route}`, options);
  const ahead = Date.parse(response.headers.get('Date')) - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
  return { ok: response.ok, status: response.status, text: await response.text() };
}
