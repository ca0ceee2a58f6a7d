import { callButtons, handover } from './actions.js';
import { get, now, path } from './api.js';
import { h } from './dom.js';
import { duration, moment, number, words } from './format.js';
import { can } from './me.js';
import {
  argsBlock, badge, byWhom, callLink, card, decision, facts, finding, header, jsonBlock, meta, outcome, queuedFor, ranFor, runLink, runOf, textBlock,
  threadLink, tile, tone,
} from './parts.js';
import { legend, spans, track } from './spans.js';
import { explain, needsWorkers } from './waits.js';

export const load = (route, signal) => get(path('calls', route.id), {}, signal);

const on = (worker) => worker && `on ${worker}`;
const why = (error) => error && `${words(error.kind)}: ${error.message}`;
const count = ({ done = 0, total }) => (total ? `${number(done)} of ${number(total)}` : done && `${number(done)} done`);
const progress = (report) => report && [count(report), report.message].filter(Boolean).join(': ');

// A call that someone ends was rejected if it made no try, and else answered.
function ending(event, call) {
  if (!byWhom(event)) return 'Finished';
  return event.try ? `Answered ${byWhom(event)}` : decision(event, call).join(' ');
}

// Each gives an event's tone, title and detail.
const tellers = {
  submitted: () => ['calm', 'Submitted'],
  approved: (event, call) => ['good', ...decision(event, call)],
  started: (event) => ['busy', `Try ${event.try} started`, on(event.worker)],
  checkpoint: (event) => ['busy', `Last ${'checkpoint' in event ? 'checkpoint' : 'report'}, in try ${event.try}`, progress(event.progress)],
  parked: (event) => ['warn', `Try ${event.try} handed the work over`, event.handover],
  failed: (event) => ['bad', `Try ${event.try} failed`, why(event.error)],
  finished: (event, call) => [tone(outcome(call)), ending(event, call), why(call.error) ?? outcome(call)],
  resolved: (event) => ['calm', `${`Resolved ${byWhom(event)}`.trim()}: it ${finding(event)}`, [moment(event.time), event.note].filter(Boolean).join(' · ')],
  late: (event) => ['warn', 'An answer came too late', event.result?.content],
};

function story(call) {
  return h('ol.story', [{ type: 'submitted', time: call.submitted }, ...call.events].map((event) => {
    const [kind, title, detail] = tellers[event.type]?.(event, call) ?? ['calm', words(event.type)]; // a newer program wrote it
    return h('li', { class: kind }, h('div', h('strong', title), h('small', detail)),
      event.time && h('time', { title: moment(event.time) }, `+${duration(Date.parse(event.time) - Date.parse(call.submitted))}`));
  }));
}

const part = ({ media_type: type, name, data }) => (/^image\/(png|jpeg|gif|webp)$/.test(type)
  ? h('img.part', { src: `data:${type};base64,${data}`, alt: name ?? 'An image in the result' })
  : h('p.note', `${name ?? 'A file'} (${type})`));

const wait = ({ waits_for: reason }) => reason && ` It waits for ${explain(reason)}.${needsWorkers(reason) ? ' More workers would help.' : ''}`;

function result(call) {
  if (call.state === 'parked') return card('Parked', [textBlock(handover(call) ?? ''), h('p.note', `It waits for its callback${can('approve') ? ', or for your answer' : ''}.`)]);
  if (call.status === 'pending') return card('Result', h('p.note', `None yet: the call is ${call.state ?? 'pending'}.`, wait(call)));
  const detail = call.error && (call.error.detail ?? call.events.findLast((event) => event.type === 'failed')?.error?.detail);
  return [
    card('Result', [textBlock(call.content), call.parts?.map(part)], h('span.note', 'As the model reads it')),
    detail && card('Error detail', textBlock(detail), h('span.note', 'Hidden from the model')),
    'value' in call && card('Value', jsonBlock(call.value)),
    'artifact' in call && card('Artifact', jsonBlock(call.artifact)),
  ];
}

export function view(call) {
  const done = call.status !== 'pending';
  const [start, end] = [Date.parse(call.submitted), done ? Date.parse(call.finished) : now()];
  const saved = call.events.find((event) => 'checkpoint' in event);
  return [
    header([call.name, badge(outcome(call)), finding(call) && badge(finding(call))], ['Call ', h('span.mono', call.key), ' of run ', runLink(runOf(call.key))], callButtons(call)),
    h('div.tiles',
      tile(done ? 'Took' : 'So far', duration(end - start)), tile('Queued', queuedFor(call)),
      tile('Ran', ranFor(call)), tile('Tries', number(call.attempts)), tile('Cache', call.cache ?? '–')),
    h('div.columns',
      h('div.page',
        card('Arguments', argsBlock(call.args), call.edited && badge('edited')),
        'asked' in call && card('Arguments as asked', argsBlock(call.asked)),
        call.progress && card('Progress', h('p', progress(call.progress))), result(call),
        saved && card('Last checkpoint', jsonBlock(saved.checkpoint))),
      h('div.page',
        card('Life', [h('div.whole', track(spans(call, call), start, end), legend()), story(call)]),
        card('Details', facts([
          ['Submitted', moment(call.submitted)], ['Due', call.due && moment(call.due)], ['Worker', call.worker],
          ['tool_call_id', call.tool_call_id], ['In a fork of', call.fork_of && runLink(call.fork_of)], ['May repeat', call.may_repeat && callLink(call.may_repeat)],
          ['Replay of', call.replay_of && callLink(call.replay_of)], ['Scope', call.scope], ['Meta', meta(call)],
          ['Thread', threadLink('calls', call.thread)], ['Priority', call.priority], ['Serial key', call.serial], ['Session', call.session],
        ])))),
  ];
}
