// The small pieces that pages share.
import { path, search } from './api.js';
import { h } from './dom.js';
import { ago, clip, duration, moment, number, words } from './format.js';
import { print } from './json.js';

const [longestBlock, longestField] = [100000, 500];

const tones = {
  ok: 'good', live: 'good', ready: 'good', running: 'busy', queued: 'calm', pending: 'calm', cancelled: 'calm', on_demand: 'calm',
  retrying: 'warn', held: 'warn', parked: 'warn', paused: 'warn', interrupted: 'warn', draining: 'warn', all_busy: 'warn', cached: 'cache',
  recorded: 'cache', edited: 'warn', limited: 'warn', not_answering: 'warn', workers_disagree: 'warn', dropped: 'calm', happened: 'calm', 'did not happen': 'calm',
};

export const tone = (word) => tones[word] ?? 'bad';

export const badge = (word) => h('span.badge', { class: tone(word) }, words(word));

// outcome is a call in a word.
export const outcome = (call) => call.error?.kind ?? call.state ?? (call.cached ? 'cached' : call.status);

// finding is what has become known of an unknown outcome, if anything has.
export const finding = ({ happened }) => happened !== undefined && (happened ? 'happened' : 'did not happen');

// ran is whether a call has a run time. One that was refused, or answered from the cache, has none.
export const ran = (call) => call.attempts > 0 && !call.cached && call.ran_ms > 0;

export const ranFor = (call) => (ran(call) ? duration(call.ran_ms) : '–');

export const queuedFor = (call) => (call.queued_ms > 0 || ran(call) ? duration(call.queued_ms) : '–');

// byWhom words who made an event. Anyone may give any name, while the server vouches for the token's.
export const byWhom = ({ by, by_token: token }) => [by && `by ${by}`, token && `with token ${token}`].filter(Boolean).join(' ');

// decision words the event by which someone approved or rejected a call, as what and by whom.
export const decision = (event, { edited }) =>
  [event.type !== 'approved' ? 'Rejected' : edited ? 'Edited and approved' : 'Approved', byWhom(event)];

export const runOf = (key) => key.split('.')[0];

export const callHref = (key) => `#/${path('calls', key)}`;

export const callLink = (key) => h('a.mono', { href: callHref(key) }, key);

export const runLink = (id) => h('a.mono', { href: `#/${path('runs', id)}` }, id);

export const toolLink = (tool) => h('a.name', { href: `#/calls${search({ tool })}` }, tool);

export const threadLink = (section, thread) => thread && h('a', { href: `#/${section}${search({ thread })}` }, thread);

export const when = (time) => time && h('time', { datetime: time, title: moment(time) }, ago(time));

export const header = (title, note, ...buttons) =>
  h('header.top', h('div', h('h1', title), h('p', note)), h('div.buttons', buttons));

// button is disabled without an onclick. It stays, so that no other takes its place under the pointer.
export const button = (label, onclick, kind) =>
  h('button', { type: 'button', key: label, class: kind, disabled: !onclick, onclick: onclick || null }, label);

export const card = (title, body, aside) => h('section.card', title && h('header', h('h2', title), aside), body);

export const empty = (title, advice, command) => h('div.empty', h('h3', title), h('p', advice), command && h('code', command));

export const tile = (label, value, note, kind) =>
  h('div.tile', { class: kind }, h('span', label), h('strong', value), h('small', note));

// facts lists those pairs of a name and a value that have a value.
export const facts = (pairs) =>
  h('dl.facts', pairs.map(([name, value]) => Boolean(value) && h('div', h('dt', name), h('dd', value))));

export const meta = (item) => Object.entries(item.meta ?? {}).map(([name, value]) => `${name}=${value}`).join(', ');

export const meter = (used, total) => h('span.meter',
  h('span', h('i', { style: { width: `${Math.min(100, (100 * used) / (total || 1))}%` } })), `${number(used)} / ${number(total)}`);

// table takes columns as [title, cell of a row, class].
export const table = (columns, rows, key) => h('div.scroll', h('table',
  h('thead', h('tr', columns.map(([title, , kind]) => h('th', { scope: 'col', class: kind }, title)))),
  h('tbody', rows.map((row) => h('tr', { key: key(row) }, columns.map(([, cell, kind]) => h('td', { class: kind }, cell(row))))))));

const plain = (text) => h('pre', { tabindex: 0 }, text);

const whole = (text) => h('details.all', h('summary', `Show all ${number(text.length)} characters`), plain(text));

export const textBlock = (text) => [plain(clip(text, longestBlock)), text.length > longestBlock && whole(text)];

// argsBlock never leaves out a field. Of long arguments it shortens each long string, and offers the whole.
export function argsBlock(args) {
  const text = print(args, 2);
  if (text.length <= longestBlock) return jsonBlock(args);
  const outline = print(args, 2, (_, value) => (typeof value === 'string' ? clip(value, longestField) : value));
  return [plain(outline), outline !== text && whole(text)];
}

// jsonBlock colours a value, unless it is long.
export function jsonBlock(value) {
  const text = print(value, 2);
  if (text.length > longestBlock / 10) return textBlock(text);
  const pieces = text.split(/("(?:[^"\\]|\\.)*":?|[-\w.+]+)/);
  const kind = (piece) => (piece.endsWith(':') ? 'field' : piece.startsWith('"') ? 'string' : 'literal');
  return h('pre', { tabindex: 0 }, pieces.map((piece, i) => (i % 2 ? h('span', { class: kind(piece) }, piece) : piece)));
}
