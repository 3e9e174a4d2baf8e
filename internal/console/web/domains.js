import { request, unlessGone } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { bytes, plural } from './format.js';
import {
  button, card, empty, endOf, facts, filterBox, heading, link, list, nothing, preview, quiet, remaining, section, sessionLink,
} from './parts.js';
import { tree } from './tree.js';

const escapesNote = 'It holds bytes that are not plain text, so it is in double quotes, with escapes such as \\r and \\xff.';

export async function domainsPage(view) {
  const { domain, node, find } = view.parameters;
  const [branches, pane] = await Promise.all([tree(view), domain && (node ? nodePane : domainPane)(view)]);
  if (!branches && !domain && !find) {
    return [heading('Domains'), empty('There is no domain that you may read. One appears with its first node:', 'PARK.SET shop.config limit 100')];
  }
  const totals = `${plural(view.info.domains, 'domain')} with ${plural(view.info.nodes, 'node')}`;
  return h('div', { class: domain ? 'split chosen' : 'split' },
    h('aside', {}, filterBox(view, 'Find a domain', 'find'),
      branches ? h('div', { class: 'card tree' }, branches) : empty('No domain matches.')),
    h('div', {}, pane || [heading('Domains'), empty(`The cluster has ${totals}. Choose a domain to see its nodes.`)]));
}

const home = ({ parameters: { find } }) => [link('domains', { find }, 'Domains'), quiet(' / ')];

async function domainPane(view) {
  const { domain, filter, after, find } = view.parameters;
  return [
    heading([home(view), domain], filterBox(view, 'Filter by name')),
    list(view, await view.get('nodes', { domain, filter, after }), [
      ['Node', n => link('domains', { domain, node: n.name, find }, n.name), 'name'],
      ['Value', n => preview(n.value) || quiet('empty'), 'value'],
      ['Version', n => n.version, 'number wide'],
      ['Revision', n => n.revision, 'number wide'],
      ['Ends in', endOf, 'number wide'],
    ], empty('This domain has no nodes. It appears with its first:', 'PARK.SET domain node value')),
  ];
}

async function nodePane(view) {
  const { domain, node: name, find } = view.parameters;
  const node = await unlessGone(view.get('node', { domain, node: name }));
  const title = [home(view), link('domains', { domain, find }, domain), quiet(' / '), name];
  if (!node) return [heading(title), empty('This node does not exist.')];
  return [
    heading(title, button('Edit value', () => edit(view, node))),
    facts({
      Version: node.version, Revision: node.revision, Created: node.created, Policy: node.policy, Creator: node.creator || nothing(),
      Session: sessionLink(node.session), 'Ends in': remaining(node.ttl),
    }),
    section(`Value, ${bytes(node.value.size)}`, card(h('pre', { id: 'value' }, node.value.text)),
      node.value.escaped && h('p', { class: 'note' }, escapesNote)),
  ];
}

function edit(view, { name, version, revision, value }) {
  const { domain } = view.parameters;
  const field = h('textarea', { rows: 12, spellcheck: 'false', 'aria-label': 'Value' }, value.text);
  ask({
    title: `Edit ${domain}/${name}`, verb: `Replace version ${version}`,
    content: [field, h('p', { class: 'note' },
      'It is saved, whatever the node’s policy, only if no one has changed it meanwhile. ', value.escaped && escapesNote)],
    act: () => request('PUT', 'node', { domain, node: name, version, revision, escaped: value.escaped }, { body: field.value }),
  }).then(view.refresh);
}
