// The dialogs that change a key: raise its limit, reset, freeze and thaw it.
// @ts-nocheck

import {path, post, remove} from './api.js';
import {countMail} from './count.js';
import {confirmChange} from './dialog.js';
import {fill, foreign, h} from './dom.js';
import {counted, moment, perPeriod} from './format.js';
import {failure, loading} from './load.js';
import {input, notice, select, warnings} from './parts.js';

const DURATIONS = [['1h', '1 hour'], ['4h', '4 hours'], ['1d', '1 day'], ['3d', '3 days'], ['7d', '1 week']];
const LABELS = {count: 'Messages', recipients: 'Recipients', size: 'Size', total_size: 'Size times recipients'};

const fieldName = ({rule, key}, {metric}) => JSON.stringify([rule, key, metric]);

function limitField(raise, limit) {
  const name = LABELS[limit.metric] ??
               limit.metric.replace('distinct.', 'Different values of the ').replaceAll('_', ' ');
  const field = input(`${name} ${perPeriod(limit.period)}`, fieldName(raise, limit), limit.proposed, {required: true});
  field.append(h('small', `Now ${limit.now}.`));
  return field;
}

async function setOverrides(raises, fields) {
  const results = [];
  for (const raise of raises) {
    const typed = (limit) => fields.get(fieldName(raise, limit)).trim();
    const limits = raise.limits.filter((limit) => limit.is_named || typed(limit) !== limit.proposed)
      .map((limit) => `${limit.metric}=${typed(limit)}`);
    if (limits.length > 0)
      results.push(await post('overrides', {rule: raise.rule, key: raise.key, limits, for: fields.get('for')}));
  }
  if (results.length === 0) throw new Error('these are the limits that it has already');
  return {...results[0], warnings: results.flatMap((result) => result.warnings)};
}

/**
 * @param {Object[]} raises As the server proposes them.
 * @param {string} [effect] What they do, as long as they are not edited.
 */
export function raiseLimits(raises, effect) {
  const promise = h('p', effect);
  const ofRule = (raise) => [h('p', 'For ', foreign(raise.key), `, under the rule ${raise.rule}:`),
                             raise.limits.map((limit) => limitField(raise, limit))];
  confirmChange({
    title: 'Raise the limit for a while',
    body: [h('div.stack', {oninput: () => promise.remove()}, raises.map(ofRule)), effect && promise,
           select('For', 'for', '1d', DURATIONS)],
    verb: 'Raise the limit',
    act: (fields) => setOverrides(raises, fields),
    done: ({changes}) => ['The new limit holds until ', moment(changes[0].until), '.'],
  });
}

/** @param {{rule: string, key: string}} counter */
export function resetCounters({rule, key}) {
  confirmChange({
    title: 'Reset the count?',
    body: h('p', `The rule ${rule} forgets what `, foreign(key), ' has used, so its whole allowance is free again.'),
    verb: 'Reset',
    act: () => post('reset', {key, rule}),
    done: () => 'The count is reset.',
  });
}

/** @param {{rule: string, key: string, permanent_limits: ?Object}} override */
export function endOverride({rule, key, permanent_limits: permanent}) {
  confirmChange({
    title: 'End the override?',
    body: h('p', foreign(key),
            ` goes back to ${permanent ? 'its permanent override' : 'its usual limits'} under the rule ${rule}.`),
    verb: 'End it',
    act: () => remove(path('overrides', rule, key)),
    done: () => 'The override has ended.',
  });
}

function freezeInWords({was_in_force: wasFrozen, stopped}) {
  if (!wasFrozen) return ' is frozen.';
  if (stopped === undefined) return ' was already frozen. Any mail that was released and has not left is frozen again.';
  const effect = ` This has stopped ${counted(stopped, 'message')} that had been released and had not left.`;
  return ` was already frozen.${stopped > 0 ? effect : ''}`;
}

/** @param {string} [key] Without one, it asks which. */
export function freezeKey(key) {
  confirmChange({
    title: key ? ['Freeze ', foreign(key), '?'] : 'Freeze a key',
    body: [h('p', 'All its mail is accepted and held, and none leaves until somebody releases it or thaws the key.'),
           !key && input('Login, address or key', 'key', '', {required: true, placeholder: 'user:alice@example.org'})],
    verb: 'Freeze',
    act: (fields) => post('freezes', {key: key ?? fields.get('key').trim()}),
    done: ({changes}) => [foreign(changes[0].key), freezeInWords(changes[0])],
  });
}

function backlogWarning(messages) {
  if (messages === 0) return h('p', 'None of its mail is frozen any more.');
  return notice('warn', `It still has frozen mail: ${counted(messages, 'message')}`,
                'After a thaw, that mail is delivered. If it is spam, cancel and delete it first.');
}

/** @param {string} key */
export function thawKey(key) {
  const backlog = h('div.stack', {role: 'status'}, loading('Counting its frozen mail…'));
  // Without this, a key could not be thawed while its mail keeps coming, or while delayq is down.
  const regardless = h('div', {hidden: true}, h('label.check', h('input', {type: 'checkbox', name: 'regardless'}),
    h('span', 'Thaw whatever is frozen', h('small', 'Also mail that is not counted here is delivered.'))));
  let upTo = null;

  async function countBacklog() {
    upTo = null;
    try {
      const {totals, bounds} = await countMail('release', {key, state: 'frozen'}, () => backlog.isConnected);
      fill(backlog, backlogWarning(totals.messages), warnings(totals.warnings));
      upTo = bounds.up_to;
    } catch (error) {
      fill(backlog, failure(error));
      regardless.hidden = false;
    }
  }

  async function thaw(fields) {
    const isBound = !fields.has('regardless');
    if (isBound && upTo === null) throw new Error('its frozen mail could not be counted, so it has not been thawed');
    try {
      return await remove(path('freezes', key), {reset: fields.has('reset') || null, up_to: isBound ? upTo : null});
    } catch (error) {
      if (error.status === 409) await countBacklog();
      regardless.hidden = false;
      throw error;
    }
  }

  confirmChange({
    title: ['Thaw ', foreign(key), '?'],
    body: [
      h('p', 'Its mail goes on at its usual pace. If the account was stolen, change its password first.'),
      backlog,
      h('label.check', h('input', {type: 'checkbox', name: 'reset'}),
        h('span', 'It was stolen', h('small', 'Also clear its counters, and forget whom the thief wrote to.'))),
      regardless,
    ],
    verb: 'Thaw',
    ready: countBacklog(),
    act: thaw,
    done: ({changes}) => {
      const wider = changes.find((change) => change.frozen_by)?.frozen_by;
      return [foreign(key), ' is thawed', wider && [', but stays frozen as part of ', foreign(wider)], '.'];
    },
  });
}
