// Shows held mail and its history, in tables and in words.

import {foreign, h, joined} from './dom.js';
import {moment, number, relative, secondsUntil, size} from './format.js';
import {badge, link, notice} from './parts.js';
import {href} from './route.js';

/** @typedef {import('./dom.js').Content} Content */
/** @typedef {import('./parts.js').Column} Column */

/** For each state of held mail: its tone, and what the mail waits for. */
export const STATES = {
  paced: {tone: 'warn', waitsFor: 'room under a limit'},
  delayed: {tone: 'plain', waitsFor: 'the end of a delay'},
  retrying: {tone: 'warn', waitsFor: 'another try at the relay'},
  manual: {tone: 'warn', waitsFor: 'a person to release it'},
  frozen: {tone: 'cold', waitsFor: 'the end of a freeze'},
  failed: {tone: 'bad', waitsFor: 'a person, since it could be neither delivered nor returned'},
};

/** For each event of the history: its tone, and what it means for a message. */
export const EVENTS = {
  held: {tone: 'warn', told: 'was held'},
  refused: {tone: 'bad', told: 'was refused'},
  discarded: {tone: 'bad', told: 'was accepted and dropped'},
  let_go: {tone: 'plain', told: 'was let go by an operator'},
  released: {tone: 'good', told: 'has left'},
  deferred: {tone: 'warn', told: 'was deferred by the relay'},
  failed: {tone: 'bad', told: 'could not be delivered'},
  returned: {tone: 'bad', told: 'was returned to its sender'},
  kept: {tone: 'warn', told: 'was kept for an operator'},
  deleted: {tone: 'plain', told: 'was deleted'},
  dry_run: {tone: 'plain', told: 'has passed a rule that is a dry run'},
  froze: {tone: 'cold', told: 'has made a rule freeze its key'},
};

/** @type {(subject: ?string) => HTMLElement} */
export const subjectOf = (subject) => (subject ? foreign(subject) : h('span.muted', '(no subject)'));

/** @type {(sender: string) => HTMLElement} */
export const senderOf = (sender) => foreign(sender || '<>');

/** @type {(state: string) => HTMLElement} */
export const stateBadge = (state) => badge(STATES[state].tone, state);

/** @type {(due: string) => Content} */
export const dueInWords = (due) =>
  (secondsUntil(due) < 2 ? 'at any moment' : [relative(due), ' (', moment(due), ')']);

/** @type {() => HTMLElement} */
export const pausedNotice = () =>
  notice('warn', 'Releases are paused', 'No held mail leaves until "mailweir queue resume" is run on the server.');

function envelope({sender, recipients}) {
  const others = recipients.length > 1 && ` and ${number(recipients.length - 1)} more`;
  return [h('div.clamp', senderOf(sender)), recipients.length > 0 && h('small', 'to ', foreign(recipients[0]), others)];
}

function subjectLink({id, subject}) {
  return h('div.clamp', id ? link(subjectOf(subject), href('message', {id})) : subject && foreign(subject));
}

/** @type {Column[]} */
export const MAIL_COLUMNS = [
  {label: 'Subject', kind: 'main', cell: (mail) => [
    subjectLink(mail), h('small', joined([size(mail.size), ...new Set(mail.holds.map((hold) => hold.rule))]))]},
  {label: 'From and to', cell: envelope},
  {label: 'State', kind: 'narrow', cell: (mail) => [
    stateBadge(mail.state), mail.due && secondsUntil(mail.due) > 2 && h('small', 'due ', relative(mail.due))]},
  {label: 'Arrived', kind: 'narrow', cell: (mail) => moment(mail.arrived)},
];

/**
 * @param {Object} event
 * @returns {Content} Who or what caused it, and what was answered.
 */
function eventDetails({by, rule, reason, reply}) {
  const cause = joined([by && ['by ', foreign(by)], rule && `rule ${rule}`, reason && foreign(reason)]);
  return [cause.length > 0 && h('div', cause), reply && h('small', foreign(reply))];
}

/** @type {Column[]} The first two say when and what, and the last why. */
export const EVENT_COLUMNS = [
  {label: 'Time', kind: 'narrow', cell: (event) => moment(event.time)},
  {label: 'Event', kind: 'narrow', cell: ({event}) => badge(EVENTS[event]?.tone ?? 'plain', event.replace('_', ' '))},
  {label: 'Message', kind: 'main', cell: (event) => [subjectLink(event), h('small', joined([
    senderOf(event.sender), event.recipients.length > 0 && foreign(event.recipients[0])], ' → '),
    event.recipients.length > 1 && ` and ${number(event.recipients.length - 1)} more`)]},
  {label: 'Why', cell: eventDetails},
];
