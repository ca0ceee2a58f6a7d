// The buttons that change something.
import { get, path, post } from './api.js';
import { ask, notify } from './dialog.js';
import { h } from './dom.js';
import { parse, print } from './json.js';
import { button, callHref } from './parts.js';
import { refresh } from './poll.js';

const by = 'console';
const underWay = new Set();

export function callButtons(call) {
  if (call.state === 'held') {
    return [
      button('Reject', () => reject(call), 'danger'),
      button('Edit', () => edit(call)),
      button('Approve', once(call.key, () => approve(call)), 'primary'),
    ];
  }
  if (call.status === 'pending') return button('Cancel', () => cancel('calls', call.key, 'Cancel call'), 'danger');
  return button('Replay', once(call.key, () => replay(call)));
}

export const runButtons = (id, status) => [
  ['interrupted', 'error'].includes(status) && button('Resume', once(id, () => steer(['runs', id, 'resume'], {}, `Resumed ${id}`))),
  ['running', 'paused', 'interrupted'].includes(status) && button('Cancel', () => cancel('runs', id, 'Cancel run'), 'danger'),
];

// once ignores a press while the last is under way, and the second of a double click, which may
// land on a button that has just moved there.
const once = (id, act) => async (event) => {
  if (underWay.has(id) || event.detail > 1) return;
  underWay.add(id);
  await act().catch((error) => notify(error.message, 'bad'));
  underWay.delete(id);
};

async function steer(segments, body, news) {
  const answer = await post(path(...segments), body).finally(refresh);
  notify(news);
  return answer;
}

const approve = (call, args) => steer(['calls', call.key, 'approve'], { by, args }, `Approved ${call.key}`);

const edit = (call) => ask({
  title: `Approve ${call.name} with other arguments`,
  text: 'They are checked against the tool’s schema.',
  fields: h('label', 'Arguments, as JSON', h('textarea', { name: 'args', rows: 10, spellcheck: 'false', value: print(call.args, 2) })),
  yes: 'Approve',
}, async ({ args }) => {
  const edited = parse(args);
  if (edited?.constructor !== Object) throw new Error('The arguments must be a JSON object, in braces.');
  await approve(call, edited);
});

const reject = (call) => ask({
  title: `Reject ${call.name}?`,
  text: 'The call ends as denied, and its tool does not run.',
  fields: h('label', 'Reason, for the model to read', h('input', { name: 'reason', autocomplete: 'off' })),
  yes: 'Reject', kind: 'danger',
}, ({ reason }) => steer(['calls', call.key, 'reject'], { by, reason }, `Rejected ${call.key}`));

const cancel = (section, id, yes) => ask({
  title: `${yes} ${id}?`, text: 'Tools that are running are told to stop. What they have done is not undone.', yes, kind: 'danger',
}, () => steer([section, id, 'cancel'], {}, `Cancelled ${id}`));

// replay opens the new call, unless the reader has gone elsewhere by the time that it ends.
async function replay(call) {
  const from = location.hash;
  const send = async (allow) => {
    notify(`Replaying ${call.key}…`, 'busy');
    const again = await steer(['calls', call.key, 'replay'], { allow_writes: allow }, `Replayed ${call.key}`);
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
