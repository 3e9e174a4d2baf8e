// The tree of domains. Only the open categories are read.

import { h } from './dom.js';
import { href, pager } from './parts.js';

const root = '';
// The open categories, each with the trail to its present page.
const open = new Map([[root, []]]);
let shown = {};

export async function tree(view) {
  const { domain = '', find = '' } = view.parameters;
  if (find !== shown.find) open.set(root, []);
  if (domain !== shown.domain) reveal(domain);
  shown = { domain, find };
  return level(view, root);
}

function reveal(domain) {
  for (const { index } of domain.matchAll(/\./g)) {
    const category = domain.slice(0, index + 1);
    if (!open.has(category)) open.set(category, []);
  }
}

// level returns null if the category is empty.
async function level(view, category) {
  const trail = open.get(category);
  const page = await view.get('domains', { category, after: trail.at(-1), filter: view.parameters.find });
  if (!page.items.length && !page.next && !trail.length) return null;
  const move = to => {
    open.set(category, to);
    view.refresh();
  };
  const branches = await Promise.all(page.items.map(branch => (branch.category ? folder : leaf)(view, branch)));
  return [h('ul', {}, branches), pager(page, trail, move)];
}

async function folder(view, { name, title }) {
  const onclick = () => {
    if (!open.delete(name)) open.set(name, []);
    view.refresh();
  };
  const expanded = open.has(name);
  return h('li', {}, h('button', { type: 'button', 'aria-expanded': String(expanded), onclick }, title), expanded && await level(view, name));
}

function leaf(view, { name, title }) {
  const { domain, find } = view.parameters;
  return h('li', {}, h('a', { href: href('domains', { domain: name, find }), 'aria-current': name === domain && 'true' }, title || '(no name)'));
}
