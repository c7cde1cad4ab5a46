// One message: why it waits or what became of it, its envelope and history, and for an admin its headers and text.
// @ts-nocheck

import {delayNotice} from './answer.js';
import {canOperate, collect, get, isAdmin, nullIf, path} from './api.js';
import {ALL_ACTIONS, mailButtons} from './bulk.js';
import {fill, foreign, h, joined, printable} from './dom.js';
import {counted, fullTime, moment, size} from './format.js';
import {load} from './load.js';
import {EVENT_COLUMNS, FATE_COLUMNS, senderOf, stateBadge, subjectOf} from './mail.js';
import {button, card, empty, facts, heading, link, table, warnings} from './parts.js';
import {href} from './route.js';
import {keyLink} from './usage.js';

const HISTORY_COLUMNS = EVENT_COLUMNS.filter(({label}) => label !== 'Message');

const MOST_RECIPIENTS = 1000;

// While delayq is down, the trace says so.
const held = (id) => get(path('queue', id)).catch(nullIf(400, 404, 503));
const searchLink = (who) => who && link(foreign(who), href('search', {q: who}));

function envelopeCard(message) {
  const hold = ({rule, key}) => h('div', rule, key && [' for ', keyLink(key)]);
  return card('Envelope', message.state && stateBadge(message.state), facts([
    ['From', searchLink(message.sender) || senderOf('')],
    ['Login', searchLink(message.user)],
    ['Client', searchLink(message.client)],
    ['Arrived', message.arrived && fullTime(message.arrived)],
    ['Size', message.size && size(message.size)],
    ['Held by', message.holds?.length > 0 && message.holds.map(hold)],
    ['Node', message.node],
    ['ID', message.id && h('code', message.id)],
    ['Queue ID', message.queue_id && h('code', foreign(message.queue_id))],
  ]));
}

function attemptsCard(attempts) {
  return attempts.length > 0 && card('Attempts', '', table([
    {label: 'Time', kind: 'narrow', cell: (attempt) => moment(attempt.time)},
    {label: 'Relay', kind: 'narrow', cell: (attempt) => attempt.relay},
    {label: 'Result', cell: (attempt) => foreign(attempt.result)},
  ], attempts));
}

async function bodyText(id) {
  const {text, is_cut: isCut, is_from_html: isFromHtml, parts} = await get(path('queue', id, 'text'));
  const part = ({type, name, size: bytes}) => h('li', joined([name && foreign(name), foreign(type), size(bytes)]));
  return [
    isFromHtml && h('small', 'These are the words of its HTML. Each link is followed by where it really leads.'),
    text === null ? empty('It has no text', 'Attachments are never shown here.') : h('pre.text', printable(text)),
    isCut && h('small', 'This is only the beginning. On the server, "mailweir queue show --raw" prints all of it.'),
    parts.length > 0 && h('ul.muted', {'aria-label': 'Parts'}, parts.map(part)),
  ];
}

function textCard(id) {
  const box = h('div.stack', {tabindex: -1});
  const reveal = () => {
    fill(box, load(() => bodyText(id)));
    box.focus();
  };
  fill(box, h('div.spread', h('p.muted', 'This is somebody’s mail. That you have read it goes into the audit log.'),
              button('Show the text', reveal)));
  return card('Text', '', box);
}

function recipientsCard({fates, has_more: hasMore}) {
  return card(counted(fates.length, 'recipient'), '', table(FATE_COLUMNS.slice(1), fates),
              hasMore && h('small', 'It has more. On the server, "mailweir trace --csv" lists all.'));
}

function historyCard(history, who) {
  const further = link('Search all of the history', href('history', {who}));
  return card('History', '', history.items.length > 0 && table(HISTORY_COLUMNS, history.items),
              history.next ? h('p', further) : history.items.length === 0 && h('p.muted', 'Nothing is recorded.'));
}

async function details(typed, head) {
  const trace = await get(path('trace', typed), {lines: MOST_RECIPIENTS});
  const {fates} = trace;
  if (fates.length === 0)
    return [warnings(trace.warnings), empty('No such message was found', 'Check the ID.'), warnings(trace.caveats)];
  // The reader may have the MTA's ID, and the MTA's finds the most events.
  const idOf = (fate) => fates.find((one) => one.fate === fate)?.id;
  const [heldId, deletedId, who] = [idOf('held'), idOf('deleted'), fates[0].queue_id || fates[0].id];
  const [message, why, deleted, history] = await Promise.all([
    heldId && held(heldId), heldId && get(path('why', heldId)).catch(nullIf(503)),
    deletedId && collect('queue', {deleted: true, id: deletedId}).catch(nullIf(404, 503)),
    collect('history', {who}, {want: 100})]);

  const subject = fates.find((fate) => fate.subject)?.subject;
  const choose = (id) => () => [{id: [id]}, ['The message “', subjectOf(subject), '”.']];
  fill(head.querySelector('h1'), h('span.clamp', subjectOf(subject)));
  fill(head.querySelector('.row'), canOperate() && [heldId && mailButtons(ALL_ACTIONS, choose(heldId)),
                                                    deleted && mailButtons(['restore'], choose(deletedId))]);
  return [
    h('div.stack.tight', warnings([...trace.warnings, ...why?.warnings ?? []]), why && why.delays.map(delayNotice)),
    recipientsCard(trace),
    h('div.columns', envelopeCard(message || fates[0]), historyCard(history, who)),
    message && [attemptsCard(message.attempts), isAdmin() && textCard(message.id),
                message.headers && card('Headers', '', h('pre.text', printable(message.headers)))],
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function messagePage(params) {
  const id = params.get('id');
  if (!id) return heading('Message', ['Choose one in the ', link('queue', href('queue')), '.']);
  const head = heading('Message');
  return [head, load(() => details(id, head))];
}
