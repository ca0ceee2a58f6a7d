// A page has load(route, signal, previous), which asks the API, and view(data, route, redraw).
// The open page is loaded again and again; previous is what its last load gave.
import { get } from './api.js';
import { contact } from './contact.js';
import { draw, h } from './dom.js';
import { exact } from './json.js';
import { onKey, showKeys } from './keys.js';
import { pageSize } from './listing.js';
import { can, identity, loadMe, me } from './me.js';
import * as approvals from './page-approvals.js';
import * as call from './page-call.js';
import * as calls from './page-calls.js';
import * as overview from './page-overview.js';
import * as run from './page-run.js';
import * as runs from './page-runs.js';
import { badge, card, empty } from './parts.js';
import { poll } from './poll.js';

// The overview counts every tenant's calls.
const allSections = [
  { name: '', title: 'Overview', list: overview, offered: () => !me.scope },
  { name: 'runs', title: 'Runs', list: runs, item: run },
  { name: 'calls', title: 'Calls', list: calls, item: call },
  { name: 'approvals', title: 'Approvals', list: approvals, offered: () => can('approve') },
];
const sections = () => allSections.filter((section) => can('read') && (section.offered?.() ?? true));
const sidebarInterval = 3000;
const warnings = {
  not_answering: 'The server is not answering, so this page may be out of date.',
  offline: 'The server is out of reach, so this page may be out of date. Check that orchestrator serve is running.',
};

const main = document.getElementById('page');
const sidebar = { pool: '', held: '' };
let open = { redraw: () => draw(main, content(open)) }; // until it is known who is signed in

function readRoute() {
  const [, name, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  const section = sections().find((each) => each.name === name) ?? sections()[0];
  const route = { section: section.name, id, query: Object.fromEntries(new URLSearchParams(query)) };
  return { section, route, page: (id && section.item) || section.list };
}

// navigate keeps a page's elements when only its filters change, so that the form keeps the focus.
function navigate() {
  open.leave?.abort();
  if (!can('read')) {
    open = { redraw: () => draw(main, content({ data: me }, cannotRead)) };
    open.redraw();
    return;
  }
  const { section, route, page } = readRoute();
  const place = `${route.section}/${route.id}`;
  const stays = place === open.place;
  const here = { section, place, leave: new AbortController(), data: stays ? open.data : undefined, stale: true };
  const { signal } = here.leave;
  const redraw = () => signal.aborted || draw(main, content(here, () => h('div.page', { key: place, 'aria-busy': String(here.stale) },
    page.view(here.data, route, redraw))));
  if (!stays || route.query.before !== open.query.before || route.query.since !== open.query.since) scrollTo(0, 0);
  if (!stays) main.focus({ preventScroll: true });
  open = Object.assign(here, { query: route.query, redraw });
  document.title = `${route.id || section.title} · toolpool`;
  redraw();
  drawSidebar();
  poll(async () => {
    try {
      here.data = await page.load(route, signal, here.data);
      Object.assign(here, { error: null, stale: false });
    } catch (error) {
      here.error = error;
    }
    redraw();
  }, signal);
}

const cannotRead = () => card('', empty('This token cannot read', 'The console needs a token with the right to read. Ask the pool’s operator for one.'));

// content lays a warning over a page that has loaded: above it, the warning would push its buttons down.
function content({ data, error }, view) {
  if (contact.state === 'signed_out') {
    return card('', empty('You are signed out',
      'Open this address with your token, or the server’s, at its end. If yours has expired or been revoked, ask the pool’s operator for another.',
      `${location.origin}/sign-in?token=`));
  }
  const warning = warnings[contact.state] ?? error?.message;
  return [
    warning && h('p.problem', { role: 'alert', class: data && 'over' }, warning),
    data ? view() : !warning && h('p.loading', 'Loading…'),
  ];
}

function drawSidebar() {
  draw(document.getElementById('sidebar'),
    h('a.brand', { href: '#/' }, h('img', { src: '/console/icon.svg', alt: '' }), h('span', 'toolpool', h('small', sidebar.pool))),
    h('nav', { 'aria-label': 'Sections' }, sections().map((section, i) =>
      h('a', { href: `#/${section.name}`, 'aria-current': section === open.section && 'page', 'aria-keyshortcuts': i + 1 },
        section.title, section.list === approvals && sidebar.held && h('span.count', sidebar.held)))),
    contact.state !== 'signed_out' && identity(),
    h('footer',
      badge(contact.state),
      h('button', { onclick: showKeys }, 'Keys ', h('kbd', '?'))));
}

async function loadSidebar() {
  try {
    if (await loadMe()) beginAnew();
    if (!can('read')) return;
    const [pool, held] = await Promise.all([get('pool'), can('approve') ? get('calls', { state: 'held', limit: pageSize }) : { calls: [] }]);
    Object.assign(sidebar, { pool: `pool ${pool.name}`, held: held.before ? `${pageSize}+` : held.calls.length || '' });
  } catch (error) {
    if (me) return; // the page says why
    open.error = error;
    open.redraw();
  }
  drawSidebar();
}

// beginAnew keeps nothing that was read with an earlier token.
function beginAnew() {
  open.place = undefined;
  sidebar.held = '';
  navigate();
  drawSidebar();
}

if (exact) {
  addEventListener('hashchange', () => me && navigate());
  addEventListener('keydown', onKey);
  contact.addEventListener('change', () => {
    open.redraw();
    drawSidebar();
  });
  open.redraw();
  poll(loadSidebar, undefined, sidebarInterval);
} else {
  draw(main, empty('This browser is too old', 'It would round large numbers in arguments and results, as it lacks JSON.rawJSON. Update it.'));
}
