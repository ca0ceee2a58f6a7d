import { clip, duration, number } from './format.js';
import { choice, filtered, filters, loadList, pager, tenantFields, withScope } from './listing.js';
import { me } from './me.js';
import { badge, card, empty, header, runLink, table, when } from './parts.js';

export const load = (route, signal) => loadList('runs', route.query, signal);

const columns = [
  ['Run', (run) => runLink(run.run)],
  ['Status', (run) => badge(run.status)],
  ['Prompt', (run) => clip(run.prompt ?? '', 200), 'wide'],
  ['Model', (run) => clip(run.model ?? '', 32), 'quiet'],
  ['Calls', (run) => number(run.usage.tool_calls + (run.open_calls ?? 0)), 'number'],
  ['Tokens', (run) => number(run.usage.tokens.input + run.usage.tokens.output), 'number'],
  ['Took', (run) => (run.status === 'running' ? '–' : duration(Date.parse(run.updated) - Date.parse(run.started))), 'number'],
  ['Started', (run) => when(run.started), 'number quiet'],
];

const nothing = (route, refusal) => (filtered(route)
  ? empty('No run matches', refusal ?? 'Clear the filters to see every run.')
  : empty('No runs yet', 'A run is an agent at work on one prompt. Start one, and watch it here.', !me.scope && 'orchestrator run "What is 15 times 8?"'));

export const view = ({ runs, before, refusal }, route) => [
  header('Runs', 'Agent runs, the newest first.'),
  filters(route, tenantFields(route),
    choice(route, 'status', 'Status', ['running', 'paused', 'interrupted', 'ok', 'error', 'cancelled'])),
  card('', runs.length ? table(withScope(columns, runs), runs, (run) => run.run) : nothing(route, refusal)),
  pager(route, before),
];
