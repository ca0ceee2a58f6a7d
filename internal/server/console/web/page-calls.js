import { now } from './api.js';
import { clip, duration } from './format.js';
import { print } from './json.js';
import { choice, field, filtered, filters, loadList, pager, tenantFields, withScope } from './listing.js';
import { me } from './me.js';
import { badge, callLink, card, empty, finding, header, outcome, queuedFor, ranFor, table, toolLink, when } from './parts.js';

const kinds = ['invalid_args', 'unknown_tool', 'denied', 'not_found', 'timeout', 'rate_limited', 'unavailable',
  'bad_output', 'failed', 'cancelled', 'outcome_unknown', 'session_lost'];

export const load = (route, signal) => loadList('calls', { ...route.query, order: 'newest' }, signal);

const columns = [
  ['Call', (call) => callLink(call.key)],
  ['Tool', (call) => toolLink(call.name)],
  ['Status', (call) => [badge(outcome(call)), finding(call) && [' ', badge(finding(call))]]],
  ['Arguments', (call) => clip(print(call.args), 200), 'wide mono quiet'],
  ['Tries', (call) => call.attempts || '–', 'number'],
  ['Queued', (call) => (call.state === 'queued' ? duration(now() - Date.parse(call.submitted)) : queuedFor(call)), 'number'],
  ['Ran', ranFor, 'number'],
  ['Submitted', (call) => when(call.submitted), 'number quiet'],
];

const nothing = (route, refusal) => (filtered(route)
  ? empty('No call matches', refusal ?? 'Clear the filters to see every call.')
  : empty('No calls yet', 'Every tool call shows here, whether an agent or a program made it.', !me.scope && 'orchestrator call --help'));

export const view = ({ calls, before, refusal }, route) => [
  header('Calls', 'Every tool call, the newest first.'),
  filters(route, field(route, 'tool', 'Tool'), field(route, 'run', 'Run'), field(route, 'key', 'Call'), tenantFields(route),
    choice(route, 'status', 'Status', ['ok', 'error', 'pending']),
    choice(route, 'state', 'Pending as', ['queued', 'running', 'retrying', 'held', 'parked']),
    choice(route, 'kind', 'Error', kinds),
    choice(route, 'unresolved', 'Unresolved', ['true']),
    choice(route, 'since', 'Within', ['5m', '1h', '24h'])),
  card('', calls.length ? table(withScope(columns, calls), calls, (call) => call.key) : nothing(route, refusal)),
  pager(route, before),
];
