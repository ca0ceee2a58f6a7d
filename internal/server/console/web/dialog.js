import { draw, h } from './dom.js';

const noticeLife = 6000;

// ask puts a question, and calls act with the values of its fields on a yes. If act fails, the
// question stays, with the reason and with what was typed.
export function ask({ title, text, fields, yes, kind = 'primary' }, act) {
  const dialog = document.body.appendChild(document.createElement('dialog'));
  let acting = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (acting) return;
    acting = true;
    show();
    const failure = await act(Object.fromEntries(new FormData(event.target))).then(() => dialog.close(), (error) => error.message);
    acting = false;
    if (failure && !dialog.open) notify(failure, 'bad');
    show(failure);
  };
  const show = (failure) => draw(dialog, h('form', { onsubmit },
    h('h2', title), h('p', text), fields, failure && h('p.problem', { role: 'alert' }, failure),
    h('div.buttons',
      h('button', { type: 'button', onclick: () => dialog.close() }, acting ? 'Close' : 'Go back'), // what was sent cannot be taken back
      h('button', { class: kind, 'aria-disabled': String(acting) }, yes))));
  show();
  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  addEventListener('hashchange', () => dialog.close(), { once: true });
  dialog.showModal();
}

export function notify(text, kind = 'good') {
  const notice = document.getElementById('notices').appendChild(document.createElement('p'));
  notice.className = kind;
  notice.textContent = text;
  setTimeout(() => notice.remove(), noticeLife);
}
