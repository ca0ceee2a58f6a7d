import { runButtons } from './actions.js';
import { get, now, path, search } from './api.js';
import { h } from './dom.js';
import { clip, count, duration, moment, number } from './format.js';
import { can } from './me.js';
import { badge, card, facts, header, jsonBlock, meta, runLink, threadLink, tile } from './parts.js';
import { Transcript } from './transcript.js';
import { Waterfall } from './waterfall.js';

const absent = (error) => {
  if (error.status !== 404) throw error;
  return error;
};

// load gives no run for a batch, which is calls without an agent. A run that is over is read once.
export async function load({ id }, signal, previous) {
  const { waterfall = new Waterfall(id), transcript = new Transcript(), run: known } = previous ?? {};
  const run = ['ok', 'cancelled'].includes(known?.status) ? known : await get(path('runs', id), {}, signal).catch(absent);
  const noCalls = await waterfall.load(signal).catch(absent);
  if (run instanceof Error && noCalls) throw noCalls;
  if (run instanceof Error) return { waterfall, transcript, run: null };
  await transcript.load(run, waterfall.calls, signal);
  return { waterfall, transcript, run };
}

function tiles({ status, started, updated, usage, messages, inherited = 0 }, calls) {
  const recorded = messages.slice(inherited).filter(({ result }) => result?.recorded).length;
  const having = (test) => calls.filter(test).length;
  const { input, output, cached_input: cached } = usage.tokens;
  return h('div.tiles',
    tile('Took', duration((status === 'running' ? now() : Date.parse(updated)) - Date.parse(started)), `${duration(usage.model_ms)} in the model`),
    tile('Tool calls', number(calls.length), `${recorded ? `and ${number(recorded)} recorded, ` : ''}over ${count(usage.model_calls, 'model call')}`),
    tile('Errors', number(having((call) => call.error)), `${count(having((call) => call.attempts > 1), 'call')} retried`),
    tile('Cache hits', number(having((call) => call.cached)), 'answered without a try'),
    tile('Tokens', number(input + output), `${number(input)} in${cached ? ` (${number(cached)} cached)` : ''}, ${number(output)} out`));
}

export function view({ run, waterfall, transcript }, { id }, redraw) {
  const { calls } = waterfall;
  const held = calls.filter((call) => call.state === 'held').length;
  const status = run?.status ?? (calls.some((call) => call.status === 'pending') && 'running');
  return [
    header([run ? clip(run.prompt || id, 90) : 'Batch', status && badge(status)],
      run ? ['Run ', runLink(id), run.fork && [', a fork of ', runLink(run.fork.run), ` at turn ${run.fork.turn}`], `, started ${moment(run.started)}`] : ['The calls of ', runLink(id), ', made without an agent.'],
      h('a.button', { href: `#/calls${search({ run: id })}` }, 'List calls'), runButtons(id, status, run)),
    run?.error && h('p.problem', run.error),
    held > 0 && h('p.problem.warn', `Waiting for approval of ${count(held, 'call')}. `, can('approve') && h('a', { href: '#/approvals' }, 'Decide')),
    status === 'paused' && !held && h('p.problem.warn', 'Its calls have been decided, and it goes on when it is resumed.'),
    run && tiles(run, calls),
    (calls.length > 0 || !run?.fork) && waterfall.view(redraw), // a fork makes no call for what it takes from the record
    run && [
      transcript.view(redraw),
      'value' in run && card('Value', jsonBlock(run.value)),
      card('Details', facts([
        ['Model', run.model], ['Thread', threadLink('runs', run.thread)],
        ['Cost', run.usage.cost?.toPrecision(3)], ['Scope', run.scope], ['Meta', meta(run)], ['Priority', run.priority],
      ])),
    ],
  ];
}
