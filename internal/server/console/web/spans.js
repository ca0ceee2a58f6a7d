// A call as stretches of time, each { kind, from, to }, and their drawing.
import { now } from './api.js';
import { h } from './dom.js';
import { duration } from './format.js';

const names = { wait: 'queued', hold: 'held or parked', run: 'running', good: 'ok', bad: 'failed', cache: 'cache hit' };

export const ended = (call) => (call.finished ? Date.parse(call.finished) : now());

// spans tells tries apart, and a hold from a wait in the queue, once it has the call's life.
export function spans(call, { events = [], approval } = {}) {
  const [start, end] = [Date.parse(call.submitted), ended(call)];
  const verdict = call.error ? 'bad' : call.cached ? 'cache' : 'good';
  const waits = call.state === 'held' || approval ? 'hold' : 'wait';
  const all = [{ kind: waits, from: start, to: end }];
  const begin = (kind, at) => {
    all.at(-1).to = Math.min(Math.max(at, all.at(-1).from), end);
    all.push({ kind, from: all.at(-1).to, to: end });
  };
  for (const { type, time } of events) {
    const trying = all.at(-1).kind === 'run';
    if (trying && (type === 'failed' || type === 'started')) all.at(-1).kind = 'bad';
    if (type === 'started') begin('run', Date.parse(time));
    if (type === 'parked') begin('hold', Date.parse(time));
    if (type === 'approved' || type === 'failed') begin('wait', Date.parse(time));
  }
  if (!call.finished) return all;
  if (all.at(-1).kind === 'run') all.at(-1).kind = verdict;
  else begin(verdict, events.some((event) => event.type === 'failed' || event.type === 'parked') ? end : end - call.ran_ms);
  return all;
}

export function track(stretches, start, end) {
  const share = (ms) => `${(100 * ms) / Math.max(end - start, 1)}%`;
  return h('span.track', stretches.map(({ kind, from, to }) =>
    h('i.span', { class: kind, title: `${names[kind]}, ${duration(to - from)}`, style: { left: share(from - start), width: share(to - from) } })));
}

export const legend = () => h('span.legend', Object.entries(names).map(([kind, name]) => h('span', h('i.span', { class: kind }), name)));
