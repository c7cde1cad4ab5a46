// Who did what, from the command line, the console or the API.

import {foreign, h, joined} from './dom.js';
import {moment} from './format.js';
import {pagedTable} from './load.js';
import {empty, heading, input, link} from './parts.js';
import {recordFilters, recordForm} from './record-form.js';
import {href} from './route.js';

const WAYS = {cli: 'command line', web: 'console', token: 'API token'};

function mailLinks({audit_id: id, action, messages}) {
  return messages > 0 && h('small', joined([
    link('See the mail', href('history', {audit_id: id})),
    action === 'queue delete' && link('What can be restored', href('queue', {deleted: true, audit_id: id}))]));
}

const COLUMNS = [
  {label: 'Time', kind: 'narrow', cell: (entry) => moment(entry.time)},
  {label: 'Who', kind: 'narrow', cell: ({actor, via, address, node}) => [
    foreign(actor), h('small', joined([WAYS[via] ?? via, address])), node && h('small', `on ${node}`)]},
  {label: 'Did', kind: 'main', cell: ({action, target}) => [
    action.replaceAll('_', ' '), target && h('small', foreign(target))]},
  {label: 'Result', cell: (entry) => [foreign(entry.result), mailLinks(entry)]},
];

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function auditPage(params) {
  const query = recordFilters(params, ['actor', 'action']);
  const ifEmpty = empty(Object.keys(query).length > 0 ? 'No entry matches' : 'Nobody has changed anything yet',
                        'Each release, deletion and override is noted here.');
  return [
    heading('Audit', 'Who did what, newest first.'),
    recordForm('audit', params, [input('Person', 'actor', params.get('actor')),
                                 input('Action', 'action', params.get('action'), {placeholder: 'delete'})]),
    h('section.card', pagedTable('audit', query, COLUMNS, ifEmpty)),
  ];
}
