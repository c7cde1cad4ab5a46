// Answers "why is my mail late?" in plain words. It blames a limit only if mail was really held or refused under it,
// since a rule that is a dry run can be full as well.
// @ts-nocheck

import {canOperate, isScoped} from './api.js';
import {foreign, printable} from './dom.js';
import {counted, number, periodSeconds, relative, secondsUntil, sentence, span} from './format.js';
import {limitButtons} from './key-actions.js';
import {STATES, dueInWords, pausedNotice} from './mail.js';
import {link, notice} from './parts.js';
import {href} from './route.js';
import {allowance, isFull} from './usage.js';

/**
 * @typedef {Object} Findings
 * @property {Object[]} mail Held mail, oldest first.
 * @property {boolean} isPartial Whether more may be held.
 * @property {boolean} isPaused
 * @property {Object[]} usage Rows for the keys that hold it.
 * @property {Object[]} freezes
 * @property {Object[]} events The latest history, newest first.
 */

const RECENT_SECONDS = 24 * 3600;

const rowsOf = (usage, {rule, key}) => usage.filter((row) => row.rule === rule && row.key === key);
const earliestDue = (mail) => mail.map((message) => message.due).filter(Boolean).sort()[0];

function waiting(mail, isPartial) {
  return `${isPartial ? 'At least ' : ''}${counted(mail.length, 'message is', 'messages are')} waiting`;
}

// Each period frees a whole allowance.
function lastInWords({metric, held, limit, period}) {
  const seconds = metric === 'count' && held > 1 && Math.ceil(held / limit) * periodSeconds(period);
  return seconds > 0 && ` At this pace, the last of ${number(held)} should be out in about ${span(seconds)}.`;
}

function pacedAnswer(mail, {usage, isPartial, isPaused}) {
  const holds = mail.flatMap((message) => message.holds);
  const hold = holds.find((candidate) => rowsOf(usage, candidate).some(isFull)) ?? holds[0];
  const rows = hold ? rowsOf(usage, hold) : [];
  const row = rows.find((candidate) => candidate.used >= (candidate.limit ?? Infinity)) ?? rows.find(isFull);
  const due = earliestDue(mail);
  return notice('warn', `${waiting(mail, isPartial)} for room under a limit`, [
    row ? [foreign(row.key), ` is allowed ${allowance(row)} by the rule ${row.rule}. `]
        : hold && `The rule ${hold.rule} sets the pace. `,
    'Nothing is lost.',
    due && !isPaused && [' The next message should leave ', dueInWords(due), '.', row && lastInWords(row)],
  ], canOperate() && rows.length > 0 && limitButtons(rows, true));
}

function frozenAnswer(mail, {usage, freezes}) {
  const keys = new Set([...mail.flatMap((message) => message.holds), ...usage].map((item) => item.key));
  const domains = new Set([...keys].map((key) => key.replace(/:.*@/, ':@')));
  const freeze = freezes.find(({key}) => keys.has(key)) ?? freezes.find(({key}) => domains.has(key));
  if (isScoped() && freezes.length === 0)
    return notice('cold', 'This mail is frozen', 'It is kept. Ask the postmaster, who can see why.');
  const cause = freeze && [freeze.rule ? `The rule ${freeze.rule}` : 'An operator', ' froze it ',
                           relative(freeze.since), '. '];
  return notice('cold', freeze ? [foreign(freeze.key), ' is frozen'] : 'This mail is frozen',
    [cause, 'Its mail is kept, and none leaves until somebody releases it or ends the freeze.'],
    link(freeze ? 'Open the incident' : 'See the incidents',
         freeze ? href('incident', {key: freeze.key}) : href('incidents'), '.button.primary'));
}

function otherAnswer(state, mail, {isPartial}) {
  const [{holds, reason}] = mail;
  const due = earliestDue(mail);
  return notice(STATES[state].tone, `${waiting(mail, isPartial)} for ${STATES[state].waitsFor}`, [
    holds.length > 0 && `The rule ${holds[0].rule} held it. `,
    reason && [foreign(sentence(reason)), ' '],
    due ? ['The next try is ', dueInWords(due), '.'] : state !== 'retrying' && 'It will not leave by itself.',
  ]);
}

function refusalAnswer({events, usage}) {
  const event = events.find(({event: name, time}) =>
    ['refused', 'discarded'].includes(name) && -secondsUntil(time) < RECENT_SECONDS);
  if (!event) return null;
  const rows = rowsOf(usage, event);
  const row = rows.find(isFull);
  const isTemporary = event.reply?.startsWith('4');
  return notice('bad', [`Mail was ${event.event} `, relative(event.time)], [
    row ? [foreign(row.key), ` is allowed ${allowance(row)} by the rule ${row.rule}, and has room again `,
           dueInWords(row.next_free), '. ']
        : event.reply && ['The reply was “', foreign(event.reply), '”. '],
    isTemporary ? 'A mail server tries again by itself; a person has to send it again.' : 'It has to be sent again.',
  ], canOperate() && row && limitButtons(rows, true));
}

/**
 * @param {{health: string, problems: ?string[]}} status
 * @returns {?HTMLElement} Null if all is well.
 */
export function healthNotice({health, problems}) {
  if (health === 'ok') return null;
  const advice = isScoped() ? 'Mail may be late. Tell the postmaster if this lasts.'
                            : 'On the server, "mailweir doctor" tells how to mend it.';
  const text = [...problems ?? [], advice].map((part) => sentence(printable(part))).join(' ');
  return notice(health === 'down' ? 'bad' : 'warn', `mailweir is ${health}`, text);
}

/**
 * @param {Findings} findings
 * @returns {HTMLElement[]} A notice for each cause, the gravest first. None if nothing is in the mail's way.
 */
export function answer(findings) {
  const {mail, usage, isPaused} = findings;
  const inState = (state) => mail.filter((message) => message.state === state);
  const isFrozen = inState('frozen').length > 0 || usage.some((row) => row.frozen);
  return [
    isFrozen && frozenAnswer(inState('frozen'), findings),
    isPaused && mail.length > 0 && pausedNotice(),
    inState('paced').length > 0 && pacedAnswer(inState('paced'), findings),
    ...['failed', 'manual', 'retrying', 'delayed'].map((state) =>
      inState(state).length > 0 && otherAnswer(state, inState(state), findings)),
    refusalAnswer(findings),
  ].filter(Boolean);
}
