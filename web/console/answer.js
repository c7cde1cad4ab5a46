// Shows the server's answers on why mail is late or was refused, each with the buttons that the server offers for it.

import {canOperate, isScoped} from './api.js';
import {approveKey} from './approve.js';
import {joined, printable} from './dom.js';
import {counted, sentence, withLocalTimes} from './format.js';
import {raiseLimits, resetCounters} from './key-actions.js';
import {STATES} from './mail.js';
import {button, link, notice} from './parts.js';
import {href} from './route.js';

/** @type {(tone: import('./parts.js').Tone, sentences: string[], ...actions: *[]) => HTMLElement} */
const told = (tone, [cause, ...rest], ...actions) =>
  notice(tone, withLocalTimes(cause), joined(rest.map(withLocalTimes), ' '), ...actions);

/**
 * @param {Object} delay As GET why gives it.
 * @returns {HTMLElement}
 */
export function delayNotice(delay) {
  const {state, sentences, raises, messages, incident} = delay;
  const freed = counted(messages, 'waiting message has', 'waiting messages have');
  const effect = `With these limits, ${freed} room at once.`;
  const actions = incident ? link('Open the incident', href('incident', {key: incident}), '.button.primary')
    : canOperate() && [raises.length > 0 && button('Raise the limit', () => raiseLimits(raises, effect), '.primary'),
                       delay.may_be_approved && button('Approve', () => approveKey(delay.key))];
  return told(delay.will_expire > 0 ? 'bad' : STATES[state].tone, sentences, actions);
}

/**
 * @param {Object} refusal As GET search gives it.
 * @returns {HTMLElement}
 */
export function refusalNotice({sentences, raises}) {
  return told('bad', sentences, canOperate() && raises.length > 0 && [
    button('Raise the limit', () => raiseLimits(raises), '.primary'), button('Reset', () => resetCounters(raises[0]))]);
}

/**
 * @param {{health: string, problems: string[], effects: string[]}} status
 * @returns {?HTMLElement} Null if all is well.
 */
export function healthNotice({health, problems, effects}) {
  if (health === 'ok') return null;
  const advice = isScoped() ? 'Mail may be late. Tell the postmaster if this lasts.'
                            : 'On the server, "mailweir doctor" tells how to mend it.';
  // A process keeps its name at the start of a sentence.
  const asSentence = (text) => (/^(milter|delayq) /.test(text) ? `${text}.` : sentence(text));
  const text = [...problems, ...effects, advice].map((part) => asSentence(printable(part))).join(' ');
  return notice(health === 'down' ? 'bad' : 'warn', `mailweir is ${health}`, text);
}
