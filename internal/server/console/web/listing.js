// Filters and pages. Both live in the address, so that Back works and a view can be shared.
import { get, search } from './api.js';
import { h } from './dom.js';
import { clip, words } from './format.js';
import { me } from './me.js';
import { refresh } from './poll.js';

export const pageSize = 50;

const href = ({ section }, query) => `#/${section}${search(query)}`;

export const filtered = (route) => Object.keys(route.query).length > 0;

// loadList takes a refused filter for an empty list, so that the form stays there to mend it.
export const loadList = (name, query, signal) => get(name, { ...query, limit: pageSize }, signal).catch((error) => {
  if (![400, 403, 404].includes(error.status)) throw error;
  return { [name]: [], refusal: error.message };
});

// filters is a form that applies itself when a field is changed.
export function filters(route, ...fields) {
  const apply = (event) => {
    event.preventDefault();
    const query = [...new FormData(event.currentTarget)].map(([name, value]) => [name, value.trim()]);
    location.hash = href(route, Object.fromEntries(query));
    refresh();
  };
  return h('form.filters', { role: 'search', onchange: apply, onsubmit: apply },
    fields, h('button', { hidden: true }), filtered(route) && h('a', { href: href(route) }, 'Clear'));
}

export const field = ({ query }, name, label, placeholder = 'any') => h('label', label,
  h('input', { name, value: query[name], placeholder, autocomplete: 'off', spellcheck: 'false' }));

export const tenantFields = (route) =>
  [!me.scope && field(route, 'scope', 'Scope'), field(route, 'meta', 'Meta', 'key=value'), field(route, 'thread', 'Thread')];

// withScope adds a second column, if the rows may be of several scopes and any has one.
export const withScope = (columns, rows) => (!me.scope && rows.some((row) => row.scope)
  ? columns.toSpliced(1, 0, ['Scope', (row) => clip(row.scope ?? '', 32), 'quiet'])
  : columns);

export function choice({ query }, name, label, values) {
  const chosen = query[name] ?? '';
  return h('label', label, h('select', { name }, [...new Set(['', ...values, chosen])].map((value) =>
    h('option', { key: value, value, selected: value === chosen }, words(value) || 'any'))));
}

export const pager = (route, before) => (before || route.query.before) && h('nav.pager', { 'aria-label': 'Pages' },
  route.query.before && h('a.button', { href: href(route, { ...route.query, before: '' }) }, 'Newest'),
  before && h('a.button', { href: href(route, { ...route.query, before }) }, 'Older'));
