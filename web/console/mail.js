// Shows held mail and its history, in tables and in words.

import {foreign, h, joined} from './dom.js';
import {moment, number, relative, secondsUntil, size, withLocalTimes} from './format.js';
import {badge, link, notice} from './parts.js';
import {href} from './route.js';

/** @typedef {import('./dom.js').Content} Content */
/** @typedef {import('./parts.js').Column} Column */

/** @type {Object<string, {tone: import('./parts.js').Tone}>} The states of held mail. */
export const STATES = {
  paced: {tone: 'warn'}, delayed: {tone: 'plain'}, retrying: {tone: 'warn'}, manual: {tone: 'warn'},
  frozen: {tone: 'cold'}, failed: {tone: 'bad'},
};

/** @type {Object<string, import('./parts.js').Tone>} The tone of each event of the history. */
export const EVENTS = {
  passed: 'good', held: 'warn', refused: 'bad', discarded: 'bad', let_go: 'plain', released: 'good', deferred: 'warn',
  failed: 'bad', returned: 'bad', kept: 'warn', deleted: 'plain', restored: 'plain', delivered: 'good', bounced: 'bad',
  dry_run: 'plain', froze: 'cold',
};

/** @type {Object<string, import('./parts.js').Tone>} */
const FATES = {...EVENTS, sent: 'good', deleted: 'bad', unknown: 'warn'};

/** @type {(subject: ?string) => HTMLElement} */
export const subjectOf = (subject) => (subject ? foreign(subject) : h('span.muted', '(no subject)'));

/** @type {(sender: string) => HTMLElement} */
export const senderOf = (sender) => foreign(sender || '<>');

/** @type {(state: string) => HTMLElement} */
export const stateBadge = (state) => badge(STATES[state]?.tone ?? 'plain', state);

/** @type {() => HTMLElement} */
export const pausedNotice = () =>
  notice('warn', 'Releases are paused', 'No held mail leaves until "mailweir queue resume" is run on the server.');

function envelope({sender, recipients}) {
  const others = recipients.length > 1 && ` and ${number(recipients.length - 1)} more`;
  return [h('div.clamp', senderOf(sender)), recipients.length > 0 && h('small', 'to ', foreign(recipients[0]), others)];
}

function subjectLink({id, queue_id: queueId, subject}) {
  const target = (id || queueId) && href('message', {id: id || queueId});
  return h('div.clamp', target ? link(subjectOf(subject), target) : subject && foreign(subject));
}

/** @type {(mail: Object) => Content} */
function outlook({place, expected, will_expire: willExpire, deleted}) {
  if (deleted) return h('small', 'by ', foreign(deleted.by), h('br'), 'kept until ', moment(deleted.kept_until));
  const time = expected && (secondsUntil(expected) > 2 ? ['leaves ', relative(expected)] : 'leaves now');
  return [place > 1 && h('small', `number ${number(place)} in line`), h('small', willExpire ? 'will expire' : time)];
}

/** @type {Column[]} */
export const MAIL_COLUMNS = [
  {label: 'Subject', kind: 'main', cell: (mail) => [
    subjectLink(mail), h('small', joined([size(mail.size), ...new Set(mail.holds.map((hold) => hold.rule))]))]},
  {label: 'From and to', cell: envelope},
  {label: 'State', kind: 'narrow', cell: (mail) => [stateBadge(mail.state), outlook(mail)]},
  {label: 'Arrived', kind: 'narrow', cell: (mail) => moment(mail.arrived)},
];

/**
 * @param {Object} event
 * @returns {Content} Who or what caused it, and what was answered.
 */
function eventDetails({by, rule, relay, reason, reply}) {
  const cause = joined([
    by && ['by ', foreign(by)], rule && `rule ${rule}`, relay && ['at ', foreign(relay)], reason && foreign(reason)]);
  return [cause.length > 0 && h('div', cause), reply && h('small', foreign(reply))];
}

/** @type {Column[]} The first two say when and what, and the last why. */
export const EVENT_COLUMNS = [
  {label: 'Time', kind: 'narrow', cell: (event) => moment(event.time)},
  {label: 'Event', kind: 'narrow', cell: ({event}) => badge(EVENTS[event] ?? 'plain', event.replace('_', ' '))},
  {label: 'Message', kind: 'main', cell: (event) => [subjectLink(event), h('small', joined([
    senderOf(event.sender), event.recipients.length > 0 && foreign(event.recipients[0])], ' → '),
    event.recipients.length > 1 && ` and ${number(event.recipients.length - 1)} more`)]},
  {label: 'Why', cell: eventDetails},
];

/** @type {Column[]} What has become of a message for one recipient. */
export const FATE_COLUMNS = [
  {label: 'Message', kind: 'main', cell: (fate) => [subjectLink(fate), h('small', 'from ', senderOf(fate.sender))]},
  {label: 'To', cell: ({recipient}) => (recipient === null ? h('span.muted', '(not named yet)') : foreign(recipient))},
  {label: 'Fate', cell: ({fate, text}) => [badge(FATES[fate], fate), h('small', withLocalTimes(text))]},
];
