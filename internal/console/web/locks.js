import { request } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { count, duration, since } from './format.js';
import {
  button, empty, endOf, eventTag, facts, filterBox, heading, link, list, lockLink, nothing, preview, quiet,
  remaining, sampleTable, section, sessionLink, table, tag,
} from './parts.js';

const databases = 16;

const nameOf = contender => contender.owner || contender.sessionName || contender.user;
const modeTag = ({ mode }) => tag(mode === 'key' ? 'plain key' : mode.replace(/^permits:(\d+)/, 'semaphore of $1'));

export async function locksPage(view) {
  const { db, filter, after, nokeys } = view.parameters;
  const page = await view.get('locks', { db, filter, after, keys: !nokeys });
  // A plain key whose name is not text comes without its holder.
  const ofFirst = cell => ({ holders }) => (holders.total ? cell(holders.items[0], holders.total) : nothing());
  const database = n => h('option', { value: String(n), selected: n === Number(db ?? 0) }, `db ${n}`, view.info[`db${n}`] && ' · has keys');
  return [
    heading('Locks and elections',
      h('label', { class: 'check' },
        h('input', { type: 'checkbox', checked: !nokeys, onchange: e => view.change({ nokeys: !e.target.checked }) }), 'Plain keys'),
      h('select', { 'aria-label': 'Database', onchange: e => view.change({ db: Number(e.target.value) }) },
        Array.from({ length: databases }, (_, n) => database(n))),
      filterBox(view, 'Filter by name')),
    list(view, page, [
      ['Name', ({ name, holders }) => (holders.total ? lockLink(name, db) : name), 'name'],
      ['Kind', ({ holders }) => modeTag(holders.items[0] ?? { mode: 'key' }), 'wide'],
      ['Holder', ofFirst((c, total) => [nameOf(c), total > 1 && quiet(` +${count(total - 1)}`)]), 'name'],
      ['From', ofFirst(c => quiet(c.address)), 'wide'],
      ['Token', ofFirst(c => c.token), 'number wide'],
      ['Held for', ofFirst(c => duration(c.age)), 'number'],
      ['Ends in', ofFirst(endOf), 'number wide'],
      ['Waiting', ({ waiters }) => (waiters.total ? tag(count(waiters.total), 'warn') : nothing()), 'number'],
    ], empty('No lock is held in this database. Take one, and it appears here:',
      'PARK.LOCK nightly-report TTL 60000 OWNER me', 'SET legacy-lock me NX PX 60000')),
  ];
}

export async function lockPage(view) {
  const { name, db } = view.parameters;
  const { holders, waiters, history, value } = await view.get('lock', { name, db });
  const [first] = holders.items;
  const who = ['Who', c => [h('b', {}, nameOf(c)), h('div', { class: 'quiet' }, c.user, h('wbr'), '@', c.address)], 'name'];
  const session = ['Session', c => sessionLink(c.session), 'number wide'];
  const age = c => [duration(c.age), h('div', { class: 'quiet' }, h('span', { class: 'wide' }, 'since '), since(c.age))];
  return [
    heading([link('locks', { db }, 'Locks'), quiet(db ? ` / db ${db} / ` : ' / '), name, ' ', first && modeTag(first)]),
    value && facts({ 'The leader’s value': preview(value) || nothing() }),
    h('div', { id: 'holders' }, section('Held by', !first ? empty('No one holds it.') : sampleTable([
      who, ['Token', c => c.token, 'number'], session, ['Held for', age, 'number'], ['Ends in', endOf, 'number wide'],
      ['', c => button('Break', () => confirmBreak(view, c), 'danger'), 'number'],
    ], holders))),
    h('div', { id: 'waiters' }, section('Waiting, in order', !waiters.total ? empty('No one waits.') : sampleTable([
      ['#', (_, i) => i + 1, 'slim'], who, ['Wants', modeTag, 'number wide'], session,
      ['Waited', age, 'number'], ['Gives up in', c => remaining(c.ttl), 'number wide'],
    ], waiters))),
    h('div', { id: 'history' }, section('Recent history', !history.length ? empty(noHistory(first)) : table([
      ['Revision', e => e.revision, 'slim'], ['Event', eventTag, 'slim'],
      ['Owner', e => (e.owner || e.value.size ? [e.owner, ' ', preview(e.value)] : nothing()), 'name'], ['Token', e => e.token, 'number'],
    ], history))),
  ];
}

const noHistory = holder => (holder?.mode === 'key' ? 'A plain key leaves no history.' : 'This member remembers no events of this lock.');

function confirmBreak(view, holder) {
  const { name, db } = view.parameters;
  ask({
    title: `Break ${name}?`, verb: 'Break the lock', danger: true,
    content: [
      h('p', {}, h('b', {}, nameOf(holder)), ` (${holder.user}@${holder.address}) has held it for ${duration(holder.age)}, with token ${holder.token}.`),
      holder.mode === 'key' && h('p', {}, 'This is a plain key, which may be data and not a lock. Breaking it deletes the key.'),
      h('p', {}, 'The next in line gets the lock. The holder may go on working until it checks its token.'),
    ],
    act: () => request('DELETE', 'lock', { name, db, token: holder.token }),
  }).then(view.refresh);
}
