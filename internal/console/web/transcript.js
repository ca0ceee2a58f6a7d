import { h } from './dom.js';
import { clip, count, number } from './format.js';
import { print } from './json.js';
import { badge, button, callLink, card, jsonBlock, outcome, textBlock } from './parts.js';

const [turnsAtOnce, callsAtOnce] = [50, 20];
const speakers = { user: 'User', assistant: 'Model', system: 'System' };

// turns gives each message the results of its calls, which follow it in call order.
function turns({ system, messages }) {
  const all = system ? [{ role: 'system', content: system, results: [] }] : [];
  for (const message of messages) {
    if (message.role === 'tool') all.at(-1).results.push(message.result);
    else all.push({ ...message, results: [] });
  }
  return all;
}

// Transcript draws the latest turns of a conversation and the first calls of each, and more on request.
export class Transcript {
  #first;
  #calls = new Map();
  #opened = new Set();

  view(run, redraw) {
    const all = turns(run);
    this.#first ??= Math.max(0, all.length - turnsAtOnce);
    const earlier = () => {
      this.#first = Math.max(0, this.#first - turnsAtOnce);
      redraw();
    };
    return card('Transcript', h('div.transcript',
      this.#first > 0 && button('Show earlier messages', earlier),
      all.slice(this.#first).map((turn, i) => this.#turn(turn, this.#first + i, redraw))));
  }

  #turn({ role, content, calls = [], results, tokens }, index, redraw) {
    const shown = this.#calls.get(index) ?? callsAtOnce;
    const more = () => {
      this.#calls.set(index, shown * 5);
      redraw();
    };
    return h('article', { key: index, class: role },
      h('h3', speakers[role], tokens?.output > 0 && h('small', `${number(tokens.input)} in, ${number(tokens.output)} out`)),
      h('div', content && h('p', content),
        calls.slice(0, shown).map((call, i) => this.#call(call, results[i], `${index}.${i}`, redraw)),
        calls.length > shown && h('div', h('button', { onclick: more }, `Show more of ${count(calls.length, 'call')}`))));
  }

  #call(call, result, id, redraw) {
    const ontoggle = (event) => {
      this.#opened[event.target.open ? 'add' : 'delete'](id);
      redraw();
    };
    return h('details', { ontoggle },
      h('summary', h('strong', call.name), h('span.mono.quiet', clip(print(call.args), 120)),
        h('span.mono', result && `→ ${clip(result.content, 120)}`), badge(result ? outcome(result) : 'pending')),
      this.#opened.has(id) && [jsonBlock(call.args), result && [textBlock(result.content), result.key && h('p.note', 'Call ', callLink(result.key))]]);
  }
}
