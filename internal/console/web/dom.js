// Elements are built from nodes and strings, never from markup, so users' text stays text.

const handlers = ['onclick', 'oninput', 'onchange', 'onsubmit'];

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (handlers.includes(name)) element[name] = value;
    else if (value || value === 0) element.setAttribute(name, value === true ? '' : value);
  }
  element.append(...children.flat(Infinity).filter(child => child || child === 0));
  return element;
}

export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// show makes the element hold these children. It changes only what differs, so that
// focus, selected text and scroll positions survive each refresh.
export const show = (element, ...children) => mergeChildren(element, h('div', {}, children));

function mergeChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  wanted.forEach((child, i) => {
    const present = old.childNodes[i];
    if (!present) old.append(child);
    else if (present.nodeName !== child.nodeName) present.replaceWith(child);
    else merge(present, child);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function merge(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const name of handlers) old[name] = fresh[name];
  const { value, checked } = fresh;
  mergeChildren(old, fresh);
  if (old.matches('input, select') && old !== document.activeElement) Object.assign(old, { value, checked });
}
