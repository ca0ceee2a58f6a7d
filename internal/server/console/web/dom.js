// Pages describe what they show with h, and draw changes only what differs. So an update leaves
// focus, scrolling, selections and typed text alone. A string is only ever a text node.

// h describes an element such as 'td.number'. Its first child may be an object of attributes, with
// `key` for its identity among siblings, `style` as an object, and `onclick` and the like.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.length) attributes.class = [...classes, attributes.class].filter(Boolean).join(' ');
  return new Description(tag, attributes, children);
}

class Description {
  constructor(tag, attributes, children) {
    Object.assign(this, { tag, attributes, children });
  }
}

const drawn = new WeakMap();

// draw makes the children of parent match. An empty child keeps its place, so that its siblings
// keep their identity when it appears.
export function draw(parent, ...children) {
  const wanted = new Map();
  collect(children, '', wanted);
  const before = drawn.get(parent)?.nodes ?? new Map();
  const nodes = new Map();
  for (const [id, node] of before) if (!wanted.has(id)) node.remove();
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = before.get(id) ?? (child instanceof Description ? document.createElement(child.tag) : new Text());
    update(node, child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    nodes.set(id, node);
  }
  drawn.set(parent, { ...drawn.get(parent), nodes });
}

function collect(children, path, into) {
  children.forEach((child, i) => {
    if (Array.isArray(child)) collect(child, `${path}${i}.`, into);
    else if (child instanceof Description) into.set(`${path}${child.attributes.key ?? i} ${child.tag}`, child);
    else if (child || child === 0) into.set(path + i, String(child));
  });
}

function update(node, child) {
  if (!(child instanceof Description)) {
    if (node.textContent !== child) node.textContent = child;
    return;
  }
  const before = drawn.get(node)?.attributes ?? {};
  for (const name in { ...before, ...child.attributes }) {
    if (name !== 'key' && before[name] !== child.attributes[name]) set(node, name, child.attributes[name]);
  }
  drawn.set(node, { ...drawn.get(node), attributes: child.attributes });
  draw(node, child.children);
}

function set(node, name, value) {
  if (name === 'style') Object.assign(node.style, value);
  else if (name.startsWith('on')) node[name] = value;
  else if (name === 'value' || name === 'selected') node[name] = value ?? '';
  else if (value === false || value == null) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? '' : value);
}
