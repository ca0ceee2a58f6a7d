// A page has load(route, signal, previous), which asks the API, and view(data, route, redraw).
// The open page is loaded again and again; previous is what its last load gave.
import { get } from './api.js';
import { contact } from './contact.js';
import { draw, h } from './dom.js';
import { exact } from './json.js';
import { onKey, showKeys } from './keys.js';
import { pageSize } from './listing.js';
import * as approvals from './page-approvals.js';
import * as call from './page-call.js';
import * as calls from './page-calls.js';
import * as overview from './page-overview.js';
import * as run from './page-run.js';
import * as runs from './page-runs.js';
import { badge, card, empty } from './parts.js';
import { poll } from './poll.js';

const sections = [
  { name: '', title: 'Overview', list: overview },
  { name: 'runs', title: 'Runs', list: runs, item: run },
  { name: 'calls', title: 'Calls', list: calls, item: call },
  { name: 'approvals', title: 'Approvals', list: approvals },
];
const sidebarInterval = 3000;
const warnings = {
  not_answering: 'The server is not answering, so this page may be out of date.',
  offline: 'The server is out of reach, so this page may be out of date. Check that orchestrator serve is running.',
};

const main = document.getElementById('page');
const sidebar = { pool: '', held: '' };
let open = {};

function readRoute() {
  const [, name, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  const section = sections.find((each) => each.name === name) ?? sections[0];
  const route = { section: section.name, id, query: Object.fromEntries(new URLSearchParams(query)) };
  return { section, route, page: (id && section.item) || section.list };
}

// navigate keeps a page's elements when only its filters change, so that the form keeps the focus.
function navigate() {
  open.leave?.abort();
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

// content lays a warning over a page that has loaded: above it, the warning would push its buttons down.
function content({ data, error }, view) {
  if (contact.state === 'signed_out') {
    return card('', empty('You are signed out',
      'Open the Sign in link that orchestrator serve printed. If that has expired, open this address with the server’s token at its end.',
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
    h('nav', { 'aria-label': 'Sections' }, sections.map((section, i) =>
      h('a', { href: `#/${section.name}`, 'aria-current': section === open.section && 'page', 'aria-keyshortcuts': i + 1 },
        section.title, section.list === approvals && sidebar.held && h('span.count', sidebar.held)))),
    h('footer',
      badge(contact.state),
      h('button', { onclick: showKeys }, 'Keys ', h('kbd', '?'))));
}

async function loadSidebar() {
  try {
    const [pool, held] = await Promise.all([get('pool'), get('calls', { state: 'held', limit: pageSize })]);
    Object.assign(sidebar, { pool: `pool ${pool.name}`, held: held.before ? `${pageSize}+` : held.calls.length || '' });
  } catch {
    return; // the page says why
  }
  drawSidebar();
}

if (exact) {
  addEventListener('hashchange', navigate);
  addEventListener('keydown', onKey);
  contact.addEventListener('change', () => {
    open.redraw();
    drawSidebar();
  });
  navigate();
  poll(loadSidebar, undefined, sidebarInterval);
} else {
  draw(main, empty('This browser is too old', 'It would round large numbers in arguments and results, as it lacks JSON.rawJSON. Update it.'));
}
