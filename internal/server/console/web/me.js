// Who is signed in. The pages use it to offer only what will work, and the server checks every request anyway.
import { get } from './api.js';
import { h } from './dom.js';
import { moment } from './format.js';

// me is the token as /v1/me describes it, and is undefined until the server has answered. The server's own token has no name.
export let me;

let usableTools;

// loadMe reports whether the token is another than before, as it is after a sign-in in another tab.
export async function loadMe() {
  const token = await get('me');
  usableTools = token.tools && (await get('tools')).tools.map((tool) => tool.name);
  const changed = JSON.stringify(token) !== JSON.stringify(me);
  me = token;
  return changed;
}

export const can = (right) => Boolean(me?.can?.includes(right));

export const mayUse = (tool) => usableTools?.includes(tool) ?? true;

export const identity = () => me?.name && h('div.identity',
  h('small', 'Signed in as'), h('strong', me.name),
  me.scope && h('small', `Scope ${me.scope}`),
  h('small', `Can ${me.can.join(', ')}`),
  me.tools && h('small', `Tools ${me.tools.join(', ')}`),
  me.expires && h('small', `Until ${moment(me.expires)}`));
