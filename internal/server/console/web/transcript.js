import { fork } from './actions.js';
import { h } from './dom.js';
import { clip, count, number } from './format.js';
import { print } from './json.js';
import { Lives } from './lives.js';
import { can } from './me.js';
import { argsBlock, badge, button, callLink, card, outcome, runLink, textBlock } from './parts.js';
import { refresh } from './poll.js';

const [turnsAtOnce, callsAtOnce] = [50, 20];
const speakers = { user: 'User', assistant: 'Model', system: 'System', late: 'Late result', summary: 'Summary of all above' };

// turns gives each call its result and, as told, what the model was shown of it. They follow in call order.
// A late result is a turn of its own.
// A call of the last turn may have none yet, and gets its record as the pool has it now.
function turns({ system, messages, earlier = 0, inherited = 0, summaries = [] }, records) {
  const all = system ? [{ role: 'system', content: system, calls: [] }] : [];
  const inBackground = new Map();
  let answered;
  let made = 0;
  for (const [i, message] of messages.entries()) {
    if (message.late) {
      const call = inBackground.get(message.result.tool_call_id) ?? { name: message.result.name, args: {} };
      all.push({ role: 'late', inherited: i < inherited, calls: [{ ...call, background: false, result: message.result, told: message.content }] });
      answered = 1;
    } else if (message.role === 'tool') {
      const call = all.at(-1).calls[answered];
      if (message.placeholder && call) inBackground.set(call.id, Object.assign(call, { background: true }));
      Object.assign(all.at(-1).calls[answered++] ?? {}, { result: message.result, told: message.content });
    } else {
      all.push(...summaries.filter(({ covers }) => covers === i).map(({ text }) => ({ role: 'summary', content: text, calls: [] })));
      const turn = message.role === 'assistant' && i >= earlier ? made++ : undefined;
      all.push({ ...message, turn, inherited: i < inherited, calls: (message.calls ?? []).map((call) => ({ ...call })) });
      answered = 0;
    }
  }
  const open = answered ? [] : all.at(-1).calls;
  for (const record of records) {
    const [turn, index] = record.key.split('.').slice(1).map((part) => parseInt(part, 10));
    if (turn === made - 1 && open[index]) open[index].result = record;
  }
  return all;
}

// Transcript draws the latest turns of a conversation and the first calls of each, and more on request.
export class Transcript {
  #run;
  #first;
  #calls = new Map();
  #opened = new Set();
  #turns = [];
  #lives = new Lives(({ edited, args, content }) => ({ edited, args, content }));

  // load gets the lives of the calls that may have been edited: the model is told of an edit beside the result.
  async load(run, records, signal) {
    const all = turns(run, records);
    this.#first ??= Math.max(0, all.length - turnsAtOnce);
    const shown = all.flatMap(({ calls }, index) => (index < this.#first ? [] : calls.slice(0, this.#shown(index))));
    const unclear = shown.filter(({ result, told }) => result?.key && !result.recorded && (told === undefined || told !== result.content));
    await this.#lives.load(unclear.map((call) => call.result), signal);
    this.#turns = all;
    this.#run = run;
  }

  #shown = (index) => this.#calls.get(index) ?? callsAtOnce;

  view(redraw) {
    const earlier = () => {
      this.#first = Math.max(0, this.#first - turnsAtOnce);
      redraw();
      refresh();
    };
    return card('Transcript', h('div.transcript',
      this.#first > 0 && button('Show earlier messages', earlier),
      this.#turns.slice(this.#first).map((turn, i) => this.#turn(turn, this.#first + i, redraw))));
  }

  #turn({ role, content, calls, tokens, turn, inherited }, index, redraw) {
    const shown = this.#shown(index);
    const more = () => {
      this.#calls.set(index, shown * 5);
      redraw();
      refresh();
    };
    return h('article', { key: index, class: role },
      h('h3', speakers[role], turn !== undefined && h('small', `Turn ${turn}`),
        inherited ? h('small', 'From ', runLink(this.#run.fork.run)) : tokens?.output > 0 && h('small', `${number(tokens.input)} in, ${number(tokens.output)} out`),
        turn !== undefined && can('call') && button('Fork here', () => fork(this.#run, turn))),
      h('div', content && h('p', content),
        calls.slice(0, shown).map((call, i) => this.#call(call, `${index}.${i}`, redraw)),
        calls.length > shown && h('div', h('button', { onclick: more }, `Show more of ${count(calls.length, 'call')}`))));
  }

  #call({ name, args: asked, result, told, background }, id, redraw) {
    const life = this.#lives.get(result?.key);
    const args = life?.edited ? life.args : asked;
    const answer = told ?? life?.content;
    const ontoggle = (event) => {
      this.#opened[event.target.open ? 'add' : 'delete'](id);
      redraw();
    };
    return h('details', { ontoggle },
      h('summary', h('strong', name), h('span.mono.quiet', clip(print(args), 120)), life?.edited && badge('edited'), result?.recorded && badge('recorded'),
        h('span.mono', answer && `→ ${clip(answer, 120)}`), badge(background ? 'background' : result ? outcome(result) : 'pending')),
      this.#opened.has(id) && [
        life?.edited && [h('p.note', 'The model asked for'), argsBlock(asked), h('p.note', 'The approver changed that to')],
        argsBlock(args),
        answer && [h('p.note', told ? 'The model was told' : 'The result, which the model has yet to see'), textBlock(answer)],
        result?.key && h('p.note', result.recorded ? 'It did not run. This is the result of ' : 'Call ', callLink(result.recorded ?? result.key)),
      ]);
  }
}
