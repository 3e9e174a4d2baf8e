import { lines, request } from './api.js';
import { clock, plural } from './format.js';
import { button, empty, eventTag, filterBox, heading, lockLink, nodeLink, preview, quiet, table, tag } from './parts.js';

const rowsKept = 200;

// A Feed holds rows, newest first. A row is an event, or a gap with its explanation.
class Feed {
  rows = [];
  frozen = null; // the rows on show while paused
  following = false;

  constructor(view) { this.view = view; }

  add(rows) {
    const time = clock(new Date());
    this.rows = [...rows.map(row => ({ ...row, time })).reverse(), ...this.rows].slice(0, rowsKept);
    if (!this.frozen) this.view.show(this.draw());
  }

  // connect returns once the stream is open. The page's next refresh opens it again if it ends.
  async connect() {
    const { parameters: { filter }, signal } = this.view;
    const response = await request('GET', 'changes', { filter }, { signal });
    const lost = () => {
      this.following = false;
      this.add([{ gap: 'The feed was interrupted, and changes may be missing here.' }]);
    };
    this.following = true;
    this.follow(response).then(lost, lost);
  }

  async follow(response) {
    for await (const { skipped, events } of lines(response)) {
      if (events.length) this.add(skipped ? [{ gap: `${plural(skipped, 'change')} came too fast to show. Try a filter.` }, ...events] : events);
    }
  }

  togglePause() {
    this.frozen = this.frozen ? null : this.rows;
    this.view.show(this.draw());
  }

  draw() {
    const rows = this.frozen ?? this.rows;
    const state = this.frozen ? tag('paused', 'warn') : this.following ? tag('live', 'good') : tag('interrupted', 'bad');
    return [
      heading(['Changes ', state], button(this.frozen ? 'Resume' : 'Pause', () => this.togglePause()), filterBox(this.view, 'Filter by domain, node or lock')),
      !rows.length ? empty('Changes of nodes and locks appear here as they happen. Make one:', 'PARK.SET shop.config limit 100') : table([
        ['Seen', row => quiet(row.time), 'slim wide'],
        ['Revision', row => row.revision, 'slim wide'],
        ['Event', row => (row.gap ? tag('gap', 'warn') : eventTag(row)), 'slim'],
        ['Of', subject, 'name'],
        ['Detail', detail, 'value wide'],
      ], rows),
    ];
  }
}

function subject(row) {
  if (row.gap) return quiet(row.gap);
  return row.domain ? nodeLink(row.domain, row.node) : [quiet(row.db ? `lock in db ${row.db} ` : 'lock '), lockLink(row.lock, row.db)];
}

const reasons = { dropped: 'its domain was dropped', expired: 'its TTL ended', session: 'its session ended' };

function detail(row) {
  if (row.token) return [row.owner, quiet(` token ${row.token} `), preview(row.value)];
  return row.reason ? quiet(reasons[row.reason]) : preview(row.value);
}

export async function changesPage(view) {
  view.feed ??= new Feed(view);
  if (!view.feed.following) await view.feed.connect();
  return view.feed.draw();
}
