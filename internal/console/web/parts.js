// The pieces that the pages share.

import { encode } from './api.js';
import { h } from './dom.js';
import { bytes, count, duration } from './format.js';

const typingPause = 200;

export const href = (page, parameters = {}) => `#${page}${encode(parameters)}`;
export const link = (page, parameters, ...text) => h('a', { href: href(page, parameters) }, text);

export const lockLink = (name, db) => link('lock', { name, db }, name);
export const nodeLink = (domain, node) => link('domains', { domain, node }, quiet(domain + '/'), h('wbr'), node);
export const sessionLink = id => (id ? link('session', { id }, id) : nothing());

export const quiet = (...text) => h('span', { class: 'quiet' }, text);
export const nothing = () => quiet('–');
export const tag = (text, tone = '') => h('span', { class: `tag ${tone}` }, text);
export const button = (text, onclick, kind) => h('button', { type: 'button', class: kind, onclick }, text);
export const remaining = ttl => (ttl < 0 ? nothing() : duration(ttl));
export const endOf = ({ ttl, session }) => (ttl < 0 && session ? link('session', { id: session }, 'session') : remaining(ttl));

export const preview = value => value?.size > 0 &&
  h('code', { class: 'preview', title: bytes(value.size) }, value.text, value.cut && '…');

export const heading = (title, ...controls) => h('div', { class: 'heading' }, h('h1', {}, title), h('div', { class: 'controls' }, controls));
export const section = (title, ...content) => h('section', {}, h('h2', {}, title), content);
export const card = (...content) => h('div', { class: 'card' }, content);

export const facts = pairs =>
  h('dl', { class: 'card facts' }, Object.entries(pairs).map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))));

export const empty = (text, ...commands) =>
  h('div', { class: 'card empty' }, h('p', {}, text), commands.length > 0 && h('pre', {}, commands.join('\n')));

// A column is [title, cell, classes]. The class "wide" hides it on a phone.
export const table = (columns, rows) => card(h('table', {},
  h('thead', {}, h('tr', {}, columns.map(([title, , classes]) => h('th', { class: classes }, title)))),
  h('tbody', {}, rows.map((row, i) => h('tr', {}, columns.map(([, cell, classes]) => h('td', { class: classes }, cell(row, i))))))));

export const sampleTable = (columns, { items, total }) => [
  table(columns, items),
  total > items.length && h('p', { class: 'note' }, `The first ${count(items.length)} of ${count(total)}.`),
];

// A trail is the cursors that led to the present page of a list.
export function pager(page, trail, move) {
  if (!page.next && trail.length === 0) return null;
  const step = (text, to, enabled) => h('button', { type: 'button', disabled: !enabled, onclick: () => move(to) }, text);
  return h('div', { class: 'pager' },
    quiet(`Page ${trail.length + 1}`, page.unfinished && '. The search is not finished: Next goes on.'),
    step('Previous', trail.slice(0, -1), trail.length > 0), step('Next', [...trail, page.next], page.next));
}

// list shows a page of a list whose filter and trail are in the address.
export function list(view, page, columns, whenEmpty) {
  const { filter } = view.parameters;
  const none = filter ? empty(`Nothing here matches “${filter}”.`) : view.trail.length ? empty('Nothing is left on this page.') : whenEmpty;
  return [page.items.length ? table(columns, page.items) : none, pager(page, view.trail, after => view.change({ after }))];
}

let typing;

export const filterBox = (view, placeholder, name = 'filter') => h('input', {
  type: 'search', name, placeholder, 'aria-label': placeholder, value: view.parameters[name], autocomplete: 'off', spellcheck: 'false',
  oninput: ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => view.change({ [name]: target.value }), typingPause);
  },
});

const tones = { created: 'good', acquired: 'good', expired: 'warn', broken: 'bad', deleted: 'warn' };

export const eventTag = event => tag(event.type, tones[event.type]);
