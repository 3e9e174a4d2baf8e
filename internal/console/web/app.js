// The frame of the console: it reads the address, and draws that page again and again.

import { hasPass, logOut, Refusal, request } from './api.js';
import { changesPage } from './changes.js';
import { clusterPage } from './cluster.js';
import { h, show } from './dom.js';
import { domainsPage } from './domains.js';
import { clock } from './format.js';
import { lockPage, locksPage } from './locks.js';
import { loginForm } from './login.js';
import { button, href, quiet } from './parts.js';
import { sessionPage, sessionsPage } from './sessions.js';

const refreshInterval = 1000;
// A page that is slow to read is read less often, so that looking never becomes the load.
const restPerWork = 5;
const slowAnswer = 5000;

const pages = new Map([
  ['cluster', { tab: 'Cluster', draw: clusterPage }],
  ['locks', { tab: 'Locks', draw: locksPage }],
  ['lock', { tab: 'Locks', draw: lockPage }],
  ['domains', { tab: 'Domains', draw: domainsPage }],
  ['sessions', { tab: 'Sessions', draw: sessionsPage }],
  ['session', { tab: 'Sessions', draw: sessionPage }],
  ['changes', { tab: 'Changes', draw: changesPage }],
]);
const tabs = [...new Set([...pages.values()].map(page => page.tab))];
const [top, banner, main] = ['top', 'banner', 'page'].map(id => document.getElementById(id));

let present = null;

// A View is one visit to one address. It ends when the address changes.
class View {
  #ending = new AbortController();
  #drawnAt = null;
  signal = this.#ending.signal;

  constructor() {
    const [, name, query] = location.hash.match(/^#?([^?]*)(.*)/s);
    const search = new URLSearchParams(query);
    this.name = pages.has(name) ? name : 'cluster';
    this.page = pages.get(this.name);
    this.parameters = Object.fromEntries(search);
    this.trail = search.getAll('after');
  }

  end() { this.#ending.abort(); }

  async get(path, parameters) { return (await request('GET', path, parameters, { signal: this.signal })).json(); }

  // change alters parameters of the address. A list goes back to its first page unless told otherwise.
  change(parameters) {
    if (present.name !== this.name) return;
    history.replaceState(null, '', href(this.name, { ...present.parameters, after: [], ...parameters }));
    start();
  }

  refresh() { start(); }

  show(content) { if (!this.signal.aborted) show(main, h('div', { id: this.name }, content)); }

  async run() {
    while (!this.signal.aborted) {
      const began = performance.now();
      const slow = setTimeout(() => this.#warn('Waiting for the member to answer.'), slowAnswer);
      if (!document.hidden || !this.#drawnAt) await this.#draw().catch(error => this.#fail(error));
      clearTimeout(slow);
      const rest = Math.max(refreshInterval, restPerWork * Math.min(performance.now() - began, slowAnswer / 2));
      await new Promise(resolve => setTimeout(resolve, rest));
    }
  }

  async #draw() {
    const status = await this.get('status');
    this.info = status.info;
    drawHeader(this.page.tab, status);
    const content = await this.page.draw(this);
    this.signal.throwIfAborted();
    this.show(content);
    this.#drawnAt = new Date();
    main.classList.remove('stale');
    show(banner, trouble(this.info));
  }

  #fail(error) {
    if (this.signal.aborted) return;
    if (error.status === 401) askForLogin();
    else if (error instanceof Refusal) this.#warn((error.status === 503 && this.info && trouble(this.info)) || error.message);
    else this.#warn(`The member does not answer (${error.message}).`);
  }

  #warn(text) {
    if (this.signal.aborted) return;
    if (main.firstElementChild?.id !== this.name) main.replaceChildren();
    main.classList.add('stale');
    show(banner, text, this.#drawnAt && quiet(` Showing what it said at ${clock(this.#drawnAt)}.`));
  }
}

function trouble(info) {
  if (!info.raft_leader) return 'This member has no leader. Only the Cluster page works until it reaches a majority of the voters.';
  return info.disk_full === 'true' && 'This member’s disk is full, so it refuses writes.';
}

const brand = () => h('a', { class: 'brand', href: href('cluster') }, h('img', { src: 'icon.svg', alt: '' }), 'Park');

function drawHeader(tab, { user, info }) {
  document.title = `${tab} · ${info.raft_name} · Park`;
  show(top, brand(),
    h('nav', {}, tabs.map(name => h('a', { href: href(name.toLowerCase()), 'aria-current': name === tab && 'page' }, name))),
    h('div', { class: 'who' },
      h('span', { title: 'The member that serves this page' }, info.raft_name, ' ', quiet(info.raft_role)),
      h('span', { title: 'Your user' }, quiet('as '), user),
      button(hasPass() ? 'Log out' : 'Log in', askForLogin, 'plain')));
}

function askForLogin() {
  present.end();
  logOut();
  document.title = 'Log in · Park';
  show(top, brand());
  show(banner);
  main.classList.remove('stale');
  main.replaceChildren(loginForm(start));
}

function start() {
  present?.end();
  present = new View();
  present.run();
}

addEventListener('hashchange', () => {
  if (document.activeElement.matches('input, select')) document.activeElement.blur(); // else it would keep its text
  scrollTo(0, 0);
  start();
});
start();
