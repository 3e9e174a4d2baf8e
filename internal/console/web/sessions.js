import { request, unlessGone } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { duration, plural, since } from './format.js';
import {
  button, empty, facts, filterBox, heading, link, list, lockLink, nodeLink, nothing, quiet, sampleTable, section, sessionLink,
} from './parts.js';

const lifeLeft = ({ remaining, ttl }) => [duration(remaining), quiet(` of ${duration(ttl)}`)];

export async function sessionsPage(view) {
  const { filter, after } = view.parameters;
  return [
    heading('Sessions', filterBox(view, 'Filter by id, name, user or address')),
    list(view, await view.get('sessions', { filter, after }), [
      ['Id', s => sessionLink(s.id), 'slim'],
      ['Name', s => (s.name ? link('session', { id: s.id }, s.name) : nothing()), 'name'],
      ['User', s => s.user, 'name wide'],
      ['From', s => quiet(s.address), 'wide'],
      ['Age', s => duration(s.age), 'number'],
      ['Ends in', lifeLeft, 'number'],
    ], empty('No session is open that you may see. Open one, and it appears here:', 'PARK.SESSION OPEN TTL 60000 NAME me')),
  ];
}

export async function sessionPage(view) {
  const { id } = view.parameters;
  const session = await unlessGone(view.get('session', { id }));
  const title = [link('sessions', {}, 'Sessions'), quiet(' / '), session?.name || id];
  if (!session) return [heading(title), empty('This session has ended, or is another user’s.')];

  const node = ['Node', n => nodeLink(n.domain, n.node), 'name'];
  const holdings = [
    ['Locks', session.locks, [['Name', l => lockLink(l.name, l.db), 'name'], ['Database', l => l.db, 'number'], ['Token', l => l.token, 'number']]],
    ['Waiting for', session.waits, [['Name', w => w.name, 'name'], ['Command', w => w.command, 'number']]],
    ['Heartbeat nodes', session.nodes, [node]],
    ['Claims', session.claims, [node]],
  ].filter(([, held]) => held.total > 0);
  return [
    heading(title, button('End session', () => confirmEnd(view, session), 'danger')),
    facts({
      Id: session.id, User: session.user, From: session.address,
      Age: [duration(session.age), quiet(` since ${since(session.age)}`)], 'Ends in': lifeLeft(session),
    }),
    holdings.length ? holdings.map(([name, held, columns]) => section(name, sampleTable(columns, held))) : empty('It holds nothing.'),
  ];
}

function confirmEnd(view, { id, name, locks, nodes, claims, waits }) {
  const losses = `${plural(locks.total, 'lock')}, ${plural(nodes.total, 'heartbeat node')}, ${plural(claims.total, 'claim')} and ${plural(waits.total, 'wait')}`;
  ask({
    title: `End session ${name || id}?`, verb: 'End the session', danger: true,
    content: h('p', {}, `It loses all that it holds, now ${losses}. Its client finds out at its next keepalive.`),
    act: () => request('DELETE', 'session', { id }),
  }).then(view.refresh);
}
