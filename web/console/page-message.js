// One message: why it waits or what became of it, its envelope and history, and for an admin its headers and text.
// @ts-nocheck

import {answer} from './answer.js';
import {canOperate, collect, get, isAdmin, nullIf, path} from './api.js';
import {ALL_ACTIONS, mailButtons} from './bulk.js';
import {fill, foreign, h, joined, printable} from './dom.js';
import {findingsOnMessage} from './findings.js';
import {fullTime, moment, relative, size} from './format.js';
import {load} from './load.js';
import {EVENTS, EVENT_COLUMNS, senderOf, stateBadge, subjectOf} from './mail.js';
import {button, card, empty, facts, heading, link, nodeNote, notice, queueNote, table} from './parts.js';
import {href} from './route.js';
import {keyLink} from './usage.js';

const HISTORY_COLUMNS = EVENT_COLUMNS.filter(({label}) => label !== 'Message');

const held = (id) => get(path('queue', id)).catch(nullIf(400, 404));
const searchLink = (who) => who && link(foreign(who), href('search', {q: who}));

function envelopeCard(message) {
  const hold = ({rule, key}) => h('div', rule, key && [' for ', keyLink(key)]);
  return card('Envelope', message.state && stateBadge(message.state), facts([
    ['From', searchLink(message.sender) || senderOf('')],
    ['To', joined(message.recipients.map(foreign), ', ')],
    ['Login', searchLink(message.user)],
    ['Client', searchLink(message.client)],
    ['Arrived', message.arrived && fullTime(message.arrived)],
    ['Size', message.size && size(message.size)],
    ['Held by', message.holds?.length > 0 && message.holds.map(hold)],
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
  const {text, is_cut: isCut, parts} = await get(path('queue', id, 'text'));
  const part = ({type, name, size: bytes}) => h('li', joined([name && foreign(name), foreign(type), size(bytes)]));
  return [
    text === null ? empty('It has no plain text', 'HTML and attachments are never shown here.')
                  : h('pre.text', printable(text)),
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

function fate({event, time, by, reply, reason}) {
  const {tone, told} = EVENTS[event] ?? {tone: 'plain', told: event};
  const hasEnded = !['held', 'let_go', 'deferred', 'kept'].includes(event);
  return notice(tone, hasEnded ? `This message ${told}` : 'This message is not in the queue any more', [
    hasEnded ? 'That was ' : `It ${told} `, relative(time), by && [', by ', foreign(by)], '. ',
    reply ? ['The reply was “', foreign(reply), '”.'] : reason && foreign(reason),
  ]);
}

async function details(id, head) {
  const [found, history] = await Promise.all([
    held(id), collect('history', {who: id}, {want: 100, requests: 4}).catch(nullIf(400))]);
  const events = history?.items ?? [];
  const ownId = events.find((event) => event.id)?.id; // The reader may have the mail server's ID.
  const message = found ?? (ownId && ownId !== id ? await held(ownId) : null);
  const further = link('Search all of the history', href('history', {who: id}));
  if (!message && events.length === 0)
    return empty('No such message is held', history?.next ? further : 'Nor is it in the history. Check the ID.');

  const subject = message?.subject ?? events.find((event) => event.subject)?.subject;
  const choose = () => [{id: [message.id]}, ['The message “', subjectOf(subject), '”.']];
  fill(head.querySelector('h1'), h('span.clamp', subjectOf(subject)));
  fill(head.querySelector('.row'), message && canOperate() && mailButtons(ALL_ACTIONS, choose));
  const past = card('History', nodeNote(), events.length > 0 && table(HISTORY_COLUMNS, events),
                    history?.next ? h('p', further) : events.length === 0 && h('p.muted', 'Nothing is recorded.'));
  if (!message) return [fate(events[0]), h('div.columns', envelopeCard(events.at(-1)), past)];
  return [
    answer(await findingsOnMessage(message)),
    h('div.columns', envelopeCard(message), past),
    attemptsCard(message.attempts),
    isAdmin() && textCard(message.id),
    message.headers && card('Headers', '', h('pre.text', printable(message.headers))),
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
  return [head, queueNote(), load(() => details(id, head))];
}
