import { now } from './api.js';

const numbers = new Intl.NumberFormat('en');

export const number = (n = 0) => numbers.format(n);

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

export const words = (name) => name.replaceAll('_', ' ');

export const clip = (text, length) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);

export const sum = (items, of) => items.reduce((total, item) => total + (of(item) ?? 0), 0);

export function duration(ms) {
  if (ms < 9.95) return `${Math.max(ms, 0).toFixed(1)} ms`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59950) return `${(ms / 1000).toFixed(ms < 9995 ? 2 : 1)} s`;
  const s = Math.round(ms / 1000);
  if (s < 3600) return `${Math.floor(s / 60)}m ${s % 60}s`;
  return `${Math.floor(s / 3600)}h ${Math.floor((s % 3600) / 60)}m`;
}

export function ago(time) {
  const s = (now() - Date.parse(time)) / 1000;
  const [unit, size] = [['d', 86400], ['h', 3600], ['m', 60], ['s', 1]].find(([, size]) => s >= size) ?? [];
  return unit ? `${Math.floor(s / size)}${unit} ago` : 'just now';
}

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
