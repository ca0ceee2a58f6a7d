import { callButtons } from './actions.js';
import { get } from './api.js';
import { h } from './dom.js';
import { pager, pageSize } from './listing.js';
import { callLink, card, empty, facts, header, jsonBlock, meta, runLink, runOf, when } from './parts.js';

// The newest come last, so that one which arrives does not push another under the pointer.
export const load = (route, signal) => get('calls', { state: 'held', before: route.query.before, limit: pageSize }, signal);

const approval = (call) => h('section.card.approval', { key: call.key },
  h('header', h('h2', call.name), h('div.buttons', callButtons(call))),
  facts([['Call', callLink(call.key)], ['Run', runLink(runOf(call.key))], ['Asked', when(call.submitted)], ['Scope', call.scope], ['Meta', meta(call)]]),
  jsonBlock(call.args));

export const view = ({ calls, before }, route) => [
  header('Approvals', 'Calls that do not run until someone decides.'),
  calls.map(approval),
  !calls.length && card('', empty('Nothing waits for approval', 'To hold the calls of a tool here, give it this setting in toolpool.yaml.', 'approval: true')),
  pager(route, before),
];
