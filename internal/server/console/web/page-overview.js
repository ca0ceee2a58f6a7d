import { get, now } from './api.js';
import { h } from './dom.js';
import { count, duration, number, sum, words } from './format.js';
import { badge, card, empty, header, meter, ran, table, tile, toolLink, when } from './parts.js';
import { explain, isShortOfWorkers, reasons } from './waits.js';

const sample = 20;
const sampleLife = 10000;
const samplesAtOnce = 8;
const longBacklog = 200;

// load samples each tool by itself, so that a busy one hides no other, and renews the oldest samples.
export async function load(_, signal, previous) {
  const [pool, { tools }, { workers }] = await Promise.all(['pool', 'tools', 'workers'].map((route) => get(route, {}, signal)));
  const samples = previous?.samples ?? new Map();
  const taken = (tool) => samples.get(tool.name)?.at ?? 0;
  const due = tools.filter((tool) => Date.now() - taken(tool) > sampleLife).sort((a, b) => taken(a) - taken(b));
  await Promise.all(due.slice(0, samplesAtOnce).map(async (tool) => {
    samples.set(tool.name, { at: Date.now(), calls: await latestResults(tool, signal) });
  }));
  return { pool, workers, samples, tools: tools.map((tool) => ({ ...tool, recent: samples.get(tool.name)?.calls ?? [] })) };
}

// latestResults reads through a short backlog, and begins behind a long one.
async function latestResults({ name, backlog, running = 0, oldest_wait_ms: waited = 0 }, signal) {
  const until = backlog > longBacklog && new Date(now() - waited).toISOString();
  const { calls } = await get('calls', { tool: name, until, limit: sample + Math.min(backlog + running, longBacklog) }, signal);
  return calls.filter((call) => call.status !== 'pending').slice(-sample);
}

function health(tool) {
  if (tool.paused) return 'paused';
  if (tool.unavailable) return 'unavailable';
  if (tool.dropped) return 'dropped';
  if (!tool.workers) return tool.on_demand ? 'on_demand' : 'no_worker';
  if (isShortOfWorkers(tool)) return 'all_busy';
  if (tool.waits_for?.no_scheduler) return 'no_scheduler';
  if (tool.backlog > 0) return 'limited';
  return tool.disagree ? 'workers_disagree' : 'ready';
}

function runTime(tool, share) {
  const times = tool.recent.filter(ran).map((call) => call.ran_ms).sort((a, b) => a - b);
  return times.length ? duration(times[Math.ceil(share * times.length) - 1]) : '–';
}

function errors({ recent }) {
  const failed = recent.filter((call) => call.error).length;
  return failed ? h('span.ink.bad', `${failed} of ${recent.length}`) : '–';
}

const waits = (tool) => reasons(tool).map(([reason, calls]) =>
  h('small.reason.warn', `${number(calls)} ${calls === 1 ? 'waits' : 'wait'} for ${explain(reason)}`));

const parked = (tool) => tool.parked > 0
  && h('small.reason', h('a', { href: `#/calls?${new URLSearchParams({ tool: tool.name, state: 'parked' })}` }, `${number(tool.parked)} parked`));

const toolColumns = [
  ['Tool', (tool) => [toolLink(tool.name), h('small', { title: tool.description }, tool.description), waits(tool), parked(tool)], 'wide'],
  ['State', (tool) => badge(health(tool))],
  ['Effect', (tool) => words(tool.effect), 'quiet'],
  ['Workers', (tool) => number(tool.workers), 'number'],
  ['Slots in use', (tool) => meter(tool.running ?? 0, tool.slots ?? 0)],
  ['Backlog', (tool) => number(tool.backlog), 'number'],
  ['Oldest wait', (tool) => (tool.oldest_wait_ms ? h('span.ink.warn', duration(tool.oldest_wait_ms)) : '–'), 'number'],
  ['Median', (tool) => runTime(tool, 0.5), 'number'],
  ['Slowest', (tool) => runTime(tool, 1), 'number'],
  ['Errors', errors, 'number'],
];

const slots = (worker, which) => sum(Object.values(worker.tools), (tool) => tool[which]);

function workerHealth(worker) {
  if (worker.draining) return 'draining';
  if (slots(worker, 'stuck')) return 'stuck';
  return Object.keys(worker.unavailable ?? {}).length ? 'limited' : 'ready';
}

const workerTools = ({ tools, unavailable = {}, denied = [] }) => [
  Object.keys(tools).join(', '),
  Object.entries(unavailable).map(([tool, reason]) => h('small.reason.warn', `Not taking ${tool}: ${reason}`)),
  denied.length > 0 && h('small.reason', `Denies ${denied.join(', ')}`),
];

const workerColumns = [
  ['Worker', (worker) => worker.id, 'mono'],
  ['State', (worker) => badge(workerHealth(worker))],
  ['Host', (worker) => `${worker.host}, pid ${worker.pid}`, 'quiet'],
  ['Tools', workerTools, 'wide quiet'],
  ['Slots in use', (worker) => meter(slots(worker, 'busy'), Math.min(slots(worker, 'total'), worker.slots ?? Infinity))],
  ['Started', (worker) => when(worker.started), 'number quiet'],
];

export function view({ pool, tools, workers }) {
  const backlog = sum(tools, (tool) => tool.backlog);
  const oldest = tools.reduce((a, b) => (b.oldest_wait_ms > (a?.oldest_wait_ms ?? 0) ? b : a), null);
  const short = tools.filter(isShortOfWorkers).map((tool) => tool.name);
  const otherwise = backlog ? 'more workers would not help' : 'calls that wait';
  return [
    header('Overview', 'What the pool is doing now.'),
    h('div.tiles',
      tile('Workers', number(workers.length), `serving ${count(tools.filter((tool) => tool.workers).length, 'tool')}`),
      tile('Running', number(sum(tools, (tool) => tool.running)), `of ${count(sum(tools, (tool) => tool.slots), 'slot')}`),
      tile('Backlog', number(backlog), short.length ? `add workers for ${short.join(', ')}` : otherwise, short.length > 0 && 'warn'),
      tile('Oldest wait', oldest ? duration(oldest.oldest_wait_ms) : '–', oldest ? `for ${oldest.name}` : 'nothing waits'),
      tile('Calls kept', number(pool.calls), `${(pool.bytes / 2 ** 20).toFixed(1)} MiB stored`)),
    card('Tools', tools.length ? table(toolColumns, tools, (tool) => tool.name)
      : empty('No tools yet', 'A worker brings its tools with it. Write a toolpool.yaml to describe some.', 'orchestrator init'),
    tools.length > 0 && h('span.note', `Run times and errors are of each tool’s latest ${sample} calls`)),
    card('Workers', workers.length ? table(workerColumns, workers, (worker) => worker.id)
      : empty('No workers', 'Calls wait in their queues until one starts. Run this beside a toolpool.yaml.', 'toolworker')),
  ];
}
