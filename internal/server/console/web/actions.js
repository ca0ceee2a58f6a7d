// The buttons that change something.
import { get, path, post } from './api.js';
import { ask, notify } from './dialog.js';
import { h } from './dom.js';
import { parse, print } from './json.js';
import { can, mayUse } from './me.js';
import { button, callHref } from './parts.js';
import { poll, refresh } from './poll.js';
import { ofCancelledCall, ofCancelledRun, ofResumedRun } from './verdicts.js';

const by = 'console';
const underWay = new Set();
// replays has the batch id of each call's replay until the server confirms it. Asking again under that id runs nothing twice.
const replays = new Map();

export function decisionButtons(call) {
  const held = call.state === 'held';
  return [
    button('Reject', held && (() => reject(call)), 'danger'),
    can('call') && button('Edit', held && (() => edit(call))),
    button('Approve', held && once(call.key, () => approve(call)), 'primary'),
  ];
}

const resolveButtons = (call) => [
  button('It happened', call.happened !== true && (() => resolve(call, true))),
  button('It did not happen', call.happened !== false && (() => resolve(call, false))),
];

export const callButtons = (call) => [
  can('approve') && mayUse(call.name) && [
    call.error?.kind === 'outcome_unknown' && resolveButtons(call),
    call.approval && decisionButtons(call),
    call.state === 'parked' && [button('Fail', () => fail(call), 'danger'), button('Answer', () => answer(call), 'primary')],
  ],
  can('call') && [
    button('Cancel', call.status === 'pending' && (() => cancel('calls', call.key, 'Cancel call', ofCancelledCall)), 'danger'),
    mayUse(call.name) && button('Replay', call.status !== 'pending' && !call.happened && once(call.key, () => replay(call))),
  ],
];

// runButtons takes no run for a batch, which cannot be resumed.
export const runButtons = (id, status, run) => can('call') && [
  run && button('Resume', ['paused', 'interrupted', 'error'].includes(status) && once(id, () => resume(id))),
  button('Cancel', ['running', 'paused', 'interrupted'].includes(status)
    && (() => cancel('runs', id, 'Cancel run', ({ results }) => ofCancelledRun(id, results))), 'danger'),
];

// once ignores a press while the last is under way, and the second of a double click, which may
// land on a button that has just moved there.
const once = (id, act) => async (event) => {
  if (underWay.has(id) || event.detail > 1) return;
  underWay.add(id);
  await act().catch((error) => notify(error.message, 'bad'));
  underWay.delete(id);
};

const steer = (segments, body) => post(path(...segments), body).finally(refresh);

async function decide(call, verb, body, news) {
  await steer(['calls', call.key, verb], { by, ...body });
  notify(`${news} ${call.key}`);
}

const approve = (call, args) => decide(call, 'approve', { args }, 'Approved');

const edit = (call) => ask({
  title: `Approve ${call.name} with other arguments`,
  text: 'They are checked against the tool’s schema.',
  fields: h('label', 'Arguments, as JSON', h('textarea', { name: 'args', rows: 10, spellcheck: 'false', value: print(call.args, 2) })),
  yes: 'Approve',
}, async ({ args }) => {
  const edited = parse(args);
  if (!args.trim().startsWith('{')) throw new Error('The arguments must be a JSON object, in braces.');
  await approve(call, edited);
});

const reject = (call) => ask({
  title: `Reject ${call.name}?`,
  text: 'The call ends as denied, and its tool does not run.',
  fields: h('label', 'Reason, for the model to read', h('input', { name: 'reason', autocomplete: 'off' })),
  yes: 'Reject', kind: 'danger',
}, ({ reason }) => decide(call, 'reject', { reason }, 'Rejected'));

const answer = (call) => ask({
  title: `Answer ${call.name}`,
  text: handover(call) ?? 'The call ends with this result.',
  fields: h('label', 'Result, for the model to read', h('textarea', { name: 'content', rows: 6, required: true })),
  yes: 'Answer',
}, ({ content }) => decide(call, 'complete', { content }, 'Answered'));

const fail = (call) => ask({
  title: `End ${call.name} as failed?`,
  text: 'Whoever has the work is not told. If their callback comes, it is kept as a note.',
  fields: h('label', 'Reason, for the model to read', h('input', { name: 'error', autocomplete: 'off' })),
  yes: 'End as failed', kind: 'danger',
}, ({ error }) => decide(call, 'complete', { error }, 'Ended'));

// handover is what the try of a parked call answered, such as a question.
export const handover = (call) => call.events?.findLast((event) => event.type === 'parked')?.handover;

const resolve = (call, happened) => ask({
  title: `Record that ${call.key} ${happened ? 'happened' : 'did not happen'}?`,
  text: `Its result stands. ${happened ? 'It can no longer be replayed.' : 'It can then be replayed with the other failures.'}`,
  fields: h('label', 'Note: how you know', h('input', { name: 'note', autocomplete: 'off' })),
  yes: 'Resolve',
}, ({ note }) => decide(call, 'resolve', { happened, note }, 'Resolved'));

const cancel = (section, id, yes, verdict) => ask({
  title: `${yes} ${id}?`, text: 'Tools that are running are told to stop. What they have done is not undone.', yes, kind: 'danger',
}, async () => notify(...await verdict(await steer([section, id, 'cancel']))));

// resume follows the run until there is a verdict, since one that has been taken up may fail at once.
async function resume(id) {
  const resumed = await steer(['runs', id, 'resume']);
  notify(`Resuming ${id}…`, 'busy');
  const following = new AbortController();
  addEventListener('hashchange', () => following.abort(), { signal: following.signal });
  poll(async () => {
    const verdict = await get(path('runs', id)).then((run) => ofResumedRun(run, resumed), () => null); // the page says why
    if (!verdict) return;
    following.abort();
    notify(...verdict);
  }, following.signal);
}

// fork keeps one id for as long as its question is open, so that asking again starts no second fork.
export function fork(run, turn) {
  const id = randomID('fork');
  ask({
    title: `Fork ${run.run} at turn ${turn}`,
    text: 'The model is asked anew from here. A call that this run made takes its recorded result. Any other waits for approval, unless it only reads.',
    fields: [
      h('label', 'System prompt', h('textarea', { name: 'system', rows: 4, value: run.system ?? '' })),
      h('label', turn ? 'One more message (optional)' : 'Another prompt (optional)', h('textarea', { name: 'prompt', rows: 3 })),
    ],
    yes: 'Fork',
  }, async ({ system, prompt }) => {
    const made = await steer(['runs', run.run, 'fork'], { id, turn, system, prompt });
    location.hash = `#/${path('runs', made.run)}`;
  });
}

const randomID = (kind) => `${kind}-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;

// replay opens the new call as soon as it is stored, unless the reader has gone elsewhere.
async function replay(call) {
  const from = location.hash;
  const send = async (allow) => {
    if (!replays.has(call.key)) replays.set(call.key, randomID('replay'));
    const again = await steer(['calls', call.key, 'replay'], { allow_writes: allow, id: replays.get(call.key), wait: false });
    replays.delete(call.key);
    notify(`Submitted ${call.key} again, as ${again.key}`, 'busy');
    if (location.hash === from) location.hash = callHref(again.key);
  };
  const { tools } = await get('tools');
  if (tools.find((tool) => tool.name === call.name)?.effect === 'read_only') return send(false);
  if (location.hash !== from) return;
  ask({
    title: `Run ${call.name} again?`,
    text: 'This tool is not read-only. A replay is a new call with the same arguments, so whatever it did may be done a second time.',
    yes: 'Run it again', kind: 'danger',
  }, () => send(true));
}
