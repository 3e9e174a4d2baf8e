import { h, svg } from './dom.js';
import { bytes, count, duration, rounded } from './format.js';
import { card, href, quiet, section, table, tag } from './parts.js';

const plotSeconds = 300;
const shortestPlot = 60;

export async function clusterPage(view) {
  const { members, beats } = await view.get('cluster');
  const { info } = view;
  return [
    h('div', { class: 'heading' }, verdict(members, info),
      quiet(`term ${info.raft_term} · revision ${info.revision} · up ${duration(info.uptime_in_seconds * 1000)} · Park ${info.park_version}`)),
    h('div', { class: 'tiles' },
      tile('Locks', count(info.locks), 'locks'), tile('Waiters', count(info.waiters), 'locks'),
      tile('Sessions', count(info.sessions), 'sessions'), tile('Nodes', count(info.nodes), 'domains'),
      tile(['Clients', h('span', { class: 'wide' }, ' here')], count(info.connected_clients)), tile(['Stored', h('span', { class: 'wide' }, `, of ${bytes(info.maxmemory)}`)], bytes(info.used_memory))),
    h('div', { class: 'plots' },
      plot(`Commands on ${info.raft_name}`, '/s', beats, [['commands']]),
      plot(`Latency on ${info.raft_name}`, ' ms', beats, [['median', 'p50 '], ['p99', 'p99 ']]),
      plot('Revisions in the cluster', '/s', beats, [['revisions']])),
    section('Members', table([
      ['Name', m => [h('b', {}, m.name), m.self && quiet(' this one')]],
      ['Role', m => tag(m.role, m.role === 'leader' ? 'good' : '')],
      ['Health', m => h('span', { class: m.healthy ? 'dot good' : 'dot bad' }, m.healthy ? 'up' : 'unreachable')],
      ['Address', m => m.address, 'wide'],
      ['Applied', m => count(m.applied), 'number wide'],
      ['Lag', m => count(m.lag), 'number'],
    ], members)),
  ];
}

function verdict(members, info) {
  const down = members.filter(m => !m.healthy).map(m => m.name);
  const [tone, text] = !info.raft_leader ? ['bad', 'No leader']
    : down.length ? ['warn', `Serving, but cannot reach ${down.join(', ')}`]
    : ['good', members.length > 1 ? `All ${members.length} members are up` : 'One server, up'];
  return h('h1', { class: `dot ${tone}` }, text);
}

const tile = (name, value, page) => h(page ? 'a' : 'div', { class: 'card tile', href: page && href(page) }, quiet(name), h('b', {}, value));

// ceiling is the next of 1, 2, 5, 10, 20 and so on.
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(n || 1));
  return [1, 2, 5, 10].map(step => step * unit).find(top => top >= n);
}

// A series is [field of a beat, label].
function plot(title, unit, beats, series) {
  const seconds = beats.length > shortestPlot ? plotSeconds : shortestPlot;
  const top = ceiling(Math.max(0, ...series.flatMap(([field]) => beats.map(beat => beat[field]))));
  const x = i => seconds - beats.length + i;
  const shapes = ([field], n) => {
    const points = beats.map((beat, i) => `${x(i)},${(100 - 100 * beat[field] / top).toFixed(1)}`).join(' ');
    return svg('g', { class: `series${n}` },
      n === 0 && svg('polygon', { points: `${x(0)},100 ${points} ${seconds - 1},100` }), svg('polyline', { points }));
  };
  const latest = ([field, label], n) => h('span', { class: `series${n}` }, label, h('b', {}, rounded(beats.at(-1)?.[field] ?? 0)));
  return card(h('figure', {},
    h('figcaption', {}, quiet(title), h('span', { class: 'latest' }, series.map(latest), quiet(unit))),
    h('div', { class: 'axis' }, rounded(top), unit),
    svg('svg', { viewBox: `0 0 ${seconds - 1} 100`, preserveAspectRatio: 'none', role: 'img', 'aria-label': title }, series.map(shapes)),
    h('div', { class: 'axis' }, h('span', {}, `${seconds / 60} min ago`), h('span', {}, 'now'))));
}
