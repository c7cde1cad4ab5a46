// The answer to a search: why the mail of an address is late, its limits, and what became of its mail.

import {answer, healthNotice} from './answer.js';
import {canOperate, collect, get, isScoped, nullIf, path} from './api.js';
import {foreign, h} from './dom.js';
import {findingsOn} from './findings.js';
import {relative} from './format.js';
import {freezeKey, limitButtons} from './key-actions.js';
import {failure, load} from './load.js';
import {EVENTS, EVENT_COLUMNS, MAIL_COLUMNS} from './mail.js';
import {button, card, heading, link, nodeNote, notice, queueNote, table} from './parts.js';
import {href} from './route.js';
import {usageMeter} from './usage.js';

const MOST_ROWS = 5;
const MOST_KEYS = 10;
const LOSSES = ['deleted', 'returned', 'failed', 'discarded'];
const LIST_NAMES = {
  user: 'All of the login', sender: 'All from the address', recipient: 'All to the address', key: 'All of the key',
};

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...groups.get(keyOf(item)) ?? [], item]);
  return [...groups];
}

// A login can look like an ID too, so only one that is found counts. One from a log may end in a colon, or be the ID
// that the relay gave the message.
async function messageIdOf(text) {
  const id = text.replace(/:$/, '');
  if (!/^[\dA-Za-z]{6,24}$/.test(id) || !/[\dA-Z]/.test(id)) return null;
  const message = await get(path('queue', id)).catch(nullIf(400, 404, 503));
  if (message) return message.id;
  const history = await collect('history', {who: id}, {want: 1, requests: 20}).catch(nullIf(400));
  const isId = (word) => word?.toUpperCase() === id.toUpperCase();
  const event = history?.items.find((item) =>
    [item.id, item.queue_id, ...item.event === 'released' ? item.reply.split(/\W/) : []].some(isId));
  if (event) return event.id || event.queue_id;
  // What another node took in is not in this node's history.
  const held = await collect('queue', {queue_id: id}, {want: 1, requests: 4}).catch(nullIf(503));
  return held?.items[0]?.id;
}

function limitsCard([key, rows]) {
  const canFreeze = canOperate() && /^(user|sender|client):/.test(key) && !rows[0].frozen;
  const rule = ([, limits]) => h('div.stack.tight',
    limits.map((row) => usageMeter({...row, held: null})),
    canOperate() && limits[0].period !== 'message' && h('div.row', limitButtons(limits)));
  return card(['Limits of ', foreign(key)], canFreeze && button('Freeze', () => freezeKey(key), '.small'),
              h('div.divided', groupBy(rows, (row) => row.rule).map(rule)));
}

function nothingWaits({isPartial, events, ownUsage}) {
  if (isPartial)
    return notice('plain', 'No held mail was found so far', 'The queue is long. The links below search all of it.');
  if (events.length === 0 && !ownUsage.some((row) => row.used > 0))
    return notice('plain', `Nothing is known of this${isScoped() ? ' in your domains' : ''}`,
                  'No such mail is held, or was held or refused lately. Check the spelling. ' +
                  'Mail that passed at once leaves no trace here: see the mail server’s log.');
  const loss = events.find(({event}) => LOSSES.includes(event));
  if (loss)
    return notice('plain', 'No mail is waiting here', [
      `But not all of it was delivered: a message ${EVENTS[loss.event].told} `, relative(loss.time),
      loss.by && [', by ', foreign(loss.by)], '. The history has more.']);
  return notice('good', 'No mail is waiting here',
                'If a message is still missing, look in its history, and then in the mail server’s log.');
}

function queueLinks(lists) {
  const name = (query) => (lists.length > 1 ? LIST_NAMES[Object.keys(query)[0]] : 'Open in the queue');
  return h('div.row', lists.map((query) => link(name(query), href('queue', query), '.button.small')));
}

async function results(who) {
  const id = await messageIdOf(who);
  if (id) {
    location.replace(href('message', {id}));
    return null;
  }
  const [findings, status] = await Promise.all([findingsOn(who), get('status')]);
  const {mail, events, ownUsage, lists, queueError} = findings;
  const causes = answer(findings);
  const keys = groupBy(ownUsage, (row) => row.key);
  return [
    h('div.stack.tight', healthNotice(status), queueError && failure(queueError), causes,
      !queueError && causes.length === 0 && nothingWaits(findings)),
    lists.length > 0 && card('Held mail', queueLinks(lists),
                             mail.length > 0 && table(MAIL_COLUMNS, mail.slice(0, MOST_ROWS))),
    keys.length > 0 && h('div.columns', keys.slice(0, MOST_KEYS).map(limitsCard)),
    keys.length > MOST_KEYS && h('small', 'More keys match. Search for one address to see its limits.'),
    events.length > 0 && card('Lately', h('div.row', nodeNote(), link('All its history', href('history', {who}))),
                              table(EVENT_COLUMNS, events.slice(0, MOST_ROWS))),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function searchPage(params) {
  const who = params.get('q')?.trim();
  if (!who) return heading('Search', 'Enter an address, a login or a queue ID in the box above.');
  return [heading(foreign(who), '', queueNote()), load(() => results(who), {every: 20})];
}
