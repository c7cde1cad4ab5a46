// Each event of mail, also after the mail has gone.

import {h} from './dom.js';
import {pagedTable} from './load.js';
import {EVENTS, EVENT_COLUMNS} from './mail.js';
import {empty, heading, input, select} from './parts.js';
import {recordFilters, recordForm} from './record-form.js';

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function historyPage(params) {
  const query = recordFilters(params, ['who', 'event', 'words']);
  const events = Object.keys(EVENTS).map((name) => /** @type {[string, string]} */ ([name, name.replace('_', ' ')]));
  const ifEmpty = empty(Object.keys(query).length > 0 ? 'Nothing is recorded for that' : 'Nothing is recorded yet',
                        'Mail that passed at once is here only for logins, and only with [history] passed.');
  return [
    heading('History', 'What has been done with mail, newest first.'),
    recordForm('history', params, [
      input('Address, domain or ID', 'who', params.get('who'), {placeholder: 'alice@example.org'}),
      select('Event', 'event', params.get('event'), [['', 'any'], ...events]),
      input('Subject', 'words', params.get('words'), {placeholder: 'Words in it'})]),
    h('section.card', pagedTable('history', query, EVENT_COLUMNS, ifEmpty)),
  ];
}
