import { get, path } from './api.js';
import { h } from './dom.js';
import { clip, count, duration } from './format.js';
import { print } from './json.js';
import { badge, callHref, card, empty, outcome } from './parts.js';
import { refresh } from './poll.js';
import { ended, legend, spans, track } from './spans.js';

const laneHeight = 30;
const lanesInView = 14;
const spare = 5;
const [firstPage, laterPages] = [100, 1000];

// slim drops what may be large.
const slim = ({ content, value, parts, artifact, args, ...call }) => ({ ...call, args: clip(print(args), 80) });

const took = (call) => ended(call) - Date.parse(call.submitted);

// Waterfall holds the calls of one run. It draws only the lanes in view, and asks only for what can have changed.
export class Waterfall {
  calls = [];
  #lives = new Map();
  #top = 0;
  #slowestFirst = false;

  constructor(run) {
    this.run = run;
  }

  // load reads back from the newest call to the oldest that was pending.
  async load(signal) {
    const pending = this.calls.findIndex((call) => call.status === 'pending');
    const kept = this.calls.slice(0, pending < 0 ? -1 : pending);
    const from = this.calls[kept.length]?.key;
    const fresh = [];
    let page = {}, reached = -1;
    do {
      page = await get('calls', { run: this.run, before: page.before, limit: page.before ? laterPages : firstPage }, signal);
      reached = page.calls.findIndex((call) => call.key === from);
      fresh.unshift(...page.calls.slice(Math.max(reached, 0)).map(slim));
    } while (reached < 0 && page.before);
    this.calls = reached < 0 ? fresh : kept.concat(fresh);
    await Promise.all(this.#shown().map((call) => this.#loadLife(call, signal)));
  }

  // #loadLife gets the events of a call whose record does not tell when each try ran, or that it was held.
  async #loadLife(call, signal) {
    const known = this.#lives.get(call.key);
    const unexplained = took(call) - call.queued_ms - call.ran_ms > 500;
    const telling = call.attempts > 1 || ['running', 'retrying'].includes(call.state) || (call.finished && unexplained);
    if ((!telling && !known) || (known && known.state === call.state && known.attempts === call.attempts)) return;
    const { state, attempts, events } = await get(path('calls', call.key), {}, signal);
    this.#lives.set(call.key, { state, attempts, events: events.map(({ type, time }) => ({ type, time })) });
  }

  #first = () => Math.max(0, Math.floor(this.#top / laneHeight) - spare);

  #shown() {
    const calls = this.#slowestFirst ? this.calls.map((call) => [took(call), call]).sort(([a], [b]) => b - a).map(([, call]) => call) : this.calls;
    return calls.slice(this.#first(), this.#first() + lanesInView + 2 * spare);
  }

  view(redraw) {
    if (!this.calls.length) return card('Waterfall', empty('No tool calls', 'The calls that the model makes show here, on one time axis.'));
    const start = this.calls.reduce((first, call) => Math.min(first, Date.parse(call.submitted)), Infinity);
    const end = this.calls.reduce((last, call) => Math.max(last, ended(call)), start);
    const onscroll = (event) => {
      this.#top = event.target.scrollTop;
      redraw();
    };
    const sort = () => {
      this.#slowestFirst = !this.#slowestFirst;
      redraw();
      refresh();
    };
    const lane = (call, i) => h('div.lane', { key: call.key, style: { top: `${(this.#first() + i) * laneHeight}px`, height: `${laneHeight}px` } },
      h('a', { href: callHref(call.key) }, h('strong', call.name), ' ', h('span.mono.quiet', call.args)),
      track(spans(call, this.#lives.get(call.key)?.events), start, end),
      h('span.number', duration(took(call))),
      h('span', badge(outcome(call)), call.attempts > 1 && h('small', ` ${call.attempts} tries`)));
    return card('Waterfall', [
      h('div.axis', h('span', count(this.calls.length, 'call')),
        h('span.ticks', [0, 1, 2, 3, 4].map((i) => h('span', i ? duration(((end - start) * i) / 4) : '0')))),
      h('div.lanes', { onscroll, style: { maxHeight: `${lanesInView * laneHeight}px` } },
        h('div', { style: { height: `${this.calls.length * laneHeight}px` } }, this.#shown().map(lane))),
    ], h('div.buttons', legend(), h('button', { 'aria-pressed': String(this.#slowestFirst), onclick: sort }, 'Slowest first')));
  }
}
