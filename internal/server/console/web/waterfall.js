import { get } from './api.js';
import { h } from './dom.js';
import { clip, count, duration } from './format.js';
import { print } from './json.js';
import { Lives } from './lives.js';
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
  #earlier;
  #lives = new Lives(({ approval, events }) => ({ approval, events: events.map(({ type, time }) => ({ type, time })) }));
  #top = 0;
  #slowestFirst = false;

  constructor(run) {
    this.run = run;
  }

  // load gets a long run a page at a time, so that its newest calls show at once.
  async load(signal) {
    if (this.#earlier || !this.calls.length) await this.#loadEarlier(signal);
    else await this.#loadChanges(signal);
    if (this.#earlier) refresh();
    else await this.#lives.load(this.#shown(), signal);
  }

  #page = (before, signal) => get('calls', { run: this.run, before, limit: before ? laterPages : firstPage }, signal);

  async #loadEarlier(signal) {
    const { calls, before } = await this.#page(this.#earlier, signal);
    this.calls = calls.map(slim).concat(this.calls);
    this.#earlier = before;
  }

  // #loadChanges reads back from the newest call to the oldest that was pending.
  async #loadChanges(signal) {
    const kept = this.calls.slice(0, this.calls.findIndex((call) => call.status === 'pending')); // or all but the last
    const from = this.calls[kept.length].key;
    const fresh = [];
    let page, reached;
    do {
      page = await this.#page(page?.before, signal);
      reached = page.calls.findIndex((call) => call.key === from);
      fresh.unshift(...page.calls.slice(Math.max(reached, 0)).map(slim));
    } while (reached < 0 && page.before);
    this.calls = reached < 0 ? fresh : kept.concat(fresh);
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
      track(spans(call, this.#lives.get(call.key)), start, end),
      h('span.number', duration(took(call))),
      h('span', badge(outcome(call)), call.attempts > 1 && h('small', ` ${call.attempts} tries`)));
    return card('Waterfall', [
      h('div.axis', h('span', count(this.calls.length, 'call'), this.#earlier && ', loading earlier ones…'),
        h('span.ticks', [0, 1, 2, 3, 4].map((i) => h('span', i ? duration(((end - start) * i) / 4) : '0')))),
      h('div.lanes', { onscroll, style: { maxHeight: `${lanesInView * laneHeight}px` } },
        h('div', { style: { height: `${this.calls.length * laneHeight}px` } }, this.#shown().map(lane))),
    ], h('div.buttons', legend(), h('button', { 'aria-pressed': String(this.#slowestFirst), onclick: sort }, 'Slowest first')));
  }
}
