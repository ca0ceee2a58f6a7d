import { ask } from './dialog.js';
import { h } from './dom.js';
import { facts } from './parts.js';

export const showKeys = () => ask({
  title: 'Keys',
  text: 'Tab and Enter reach every link and button.',
  fields: facts([[`1 to ${document.querySelectorAll('#sidebar nav a').length}`, 'Go to a page'], ['j and k', 'Next and previous row'], ['/', 'Filter'], ['?', 'This list']]
    .map(([keys, meaning]) => [h('kbd', keys), meaning])),
  yes: 'Done',
}, async () => {});

function step(by) {
  const rows = [...document.querySelectorAll('main :is(tbody tr, .lane, .approval):has(a)')];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(at + by, 0)]?.querySelector('a').focus();
}

const keys = {
  j: () => step(1),
  k: () => step(-1),
  '/': () => document.querySelector('.filters input')?.focus(),
  '?': showKeys,
};

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest('input, select, textarea, dialog')) return;
  const link = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  const act = link ? () => link.click() : keys[event.key];
  if (!act) return;
  event.preventDefault();
  act();
}
