// A card keeps its place and its size once it is shown, even when its call is decided, and new ones
// come last. So a click meant for one call never lands on another.
import { decisionButtons } from './actions.js';
import { get, optional, path, search } from './api.js';
import { h } from './dom.js';
import { pageSize } from './listing.js';
import { mayUse, me } from './me.js';
import { argsBlock, badge, button, byWhom, callLink, card, decision, empty, facts, header, meta, outcome, runLink, runOf, when } from './parts.js';

// identity tells a call from a later one under the same key.
const identity = (call) => `${call.key} ${call.submitted}`;

const waits = (shown) => !shown.fate;

export async function load({ query: { since } }, signal, previous) {
  const { calls, since: later } = await get('calls', { state: 'held', keep: 'oldest', since, limit: pageSize }, signal);
  const cards = previous && previous.since === since ? previous.cards : new Map();
  const listed = new Set(calls.map(identity));
  const missing = [...cards.values()].filter((shown) => waits(shown) && !listed.has(identity(shown.call)));
  await Promise.all(missing.map(async (shown) => {
    shown.fate = await fateOf(shown.call, signal);
  }));
  for (const call of calls) if (!cards.has(identity(call))) cards.set(identity(call), { call });
  return { cards, since, later };
}

// fateOf says what became of a held call, unless it is still held.
async function fateOf(call, signal) {
  const life = await get(path('calls', call.key), {}, signal).catch(optional);
  if (life?.state === 'held') return identity(life) === identity(call) ? null : badge('deleted');
  const decided = life?.events.find((event) => byWhom(event) || event.type === 'approved');
  return decided ? decision(decided, life).join(' ') : badge(life ? outcome(life) : 'deleted');
}

const approval = ({ call, fate }) => h('section.card.approval', { key: identity(call), class: fate && 'decided' },
  h('header', h('h2', call.name, ' ', h('small', 'asked ', when(call.submitted))), fate ? h('span.fate', fate) : h('div.buttons', mayUse(call.name) ? decisionButtons(call) : h('span.note', 'This token may not use the tool'))),
  facts([['Call', callLink(call.key)], ['Run', runLink(runOf(call.key))], ['In a fork of', call.fork_of && runLink(call.fork_of)], ['May repeat', call.may_repeat && callLink(call.may_repeat)], ['Scope', call.scope], ['Meta', meta(call)]]),
  argsBlock(call.args));

const nothing = () => (me.scope
  ? empty('Nothing waits for approval', 'A call that needs a decision shows here.')
  : empty('Nothing waits for approval', 'To hold the calls of a tool here, give it this setting in toolpool.yaml.', 'approval: true'));

export function view({ cards, since, later }, _, redraw) {
  const all = [...cards.values()];
  const clear = () => {
    for (const [id, shown] of cards) if (!waits(shown)) cards.delete(id);
    redraw();
  };
  return [
    header('Approvals', 'Calls that do not run until someone decides, the longest wait first.', button('Clear decided', !all.every(waits) && clear)),
    all.map(approval),
    !all.some(waits) && card('', nothing()),
    h('nav.pager', { 'aria-label': 'Pages' },
      since && h('a.button', { href: '#/approvals' }, 'Longest wait'), later && h('a.button', { href: `#/approvals${search({ since: later })}` }, 'Later')),
  ];
}
