// The dialogs that change a key: raise its limit, reset, freeze and thaw it.
// @ts-nocheck

import {path, post, remove, session} from './api.js';
import {approveKey} from './approve.js';
import {countMail} from './count.js';
import {confirmChange} from './dialog.js';
import {fill, foreign, h} from './dom.js';
import {counted, moment, perPeriod} from './format.js';
import {failure, loading} from './load.js';
import {button, input, notice, select, warnings} from './parts.js';
import {allowance, isBytes, isFull, isShare} from './usage.js';

const DURATIONS = [['1h', '1 hour'], ['4h', '4 hours'], ['1d', '1 day'], ['3d', '3 days'], ['7d', '1 week']];
const LABELS = {count: 'Messages', recipients: 'Recipients', size: 'Size', total_size: 'Size times recipients'};

// As the config would spell it.
function spell(metric, limit) {
  if (limit === null) return 'unlimited';
  if (isShare(metric)) return `${Math.min(limit, 100)}%`;
  const power = isBytes(metric) ? [3, 2, 1].find((exponent) => limit % 1024 ** exponent === 0) : undefined;
  return power ? limit / 1024 ** power + ' kMG'[power] : String(limit);
}

// Twice the limit, or enough for the mail that waits.
function suggest(row) {
  if (!isFull(row)) return row.limit;
  return Math.max(2 * row.limit, row.metric === 'count' ? row.used + (row.held ?? 0) : 0);
}

function limitField(row) {
  const name = LABELS[row.metric] ?? row.metric.replace('distinct.', 'Different values of the ').replaceAll('_', ' ');
  const value = spell(row.metric, suggest(row));
  const field = input(`${name} ${perPeriod(row.period)}`, row.metric, value, {required: true});
  field.append(h('small', `Now ${allowance(row)}.`));
  return field;
}

// A temporary override replaces the one before it, so the limits of that one are named again.
function chosenLimits(rows, fields) {
  const typed = (row) => fields.get(row.metric).trim();
  const named = rows.filter((row) => typed(row) !== spell(row.metric, row.limit) || row.limit_from === 'run-time');
  if (named.length === 0) throw new Error('these are the limits that it has already');
  return Object.fromEntries(named.map((row) => [row.metric, /^\d+$/.test(typed(row)) ? +typed(row) : typed(row)]));
}

function raiseLimit(rows) {
  const [{rule, key}] = rows;
  confirmChange({
    title: 'Raise the limit for a while',
    body: [h('p', 'For ', foreign(key), `, under the rule ${rule}. Mail that waits for room speeds up at once.`),
           rows.map(limitField), select('For', 'for', '1d', DURATIONS)],
    verb: 'Raise the limit',
    act: (fields) => post('overrides', {rule, key, limits: chosenLimits(rows, fields), for: fields.get('for')}),
    done: ({changes}) => ['The new limit holds until ', moment(changes[0].until), '.'],
  });
}

function resetCounters({rule, key}) {
  confirmChange({
    title: 'Reset the count?',
    body: h('p', `The rule ${rule} forgets what `, foreign(key), ' has used, so its whole allowance is free again.'),
    verb: 'Reset',
    act: () => post('reset', {key, rule}),
    done: () => 'The count is reset.',
  });
}

/**
 * @param {Object[]} rows The usage of one key under one rule.
 * @param {boolean} [isUrged] Whether this limit is the answer to the reader's question.
 * @returns {HTMLElement[]}
 */
export function limitButtons(rows, isUrged = false) {
  return [button('Raise the limit', () => raiseLimit(rows), isUrged ? '.primary' : '.small'),
          button('Reset', () => resetCounters(rows[0]), isUrged ? '' : '.small'),
          ...isUrged && /^(user|sender):/.test(rows[0].key) ? [button('Approve', () => approveKey(rows[0].key))] : []];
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
  if (messages === 0) return h('p', 'None of its mail is frozen here any more.');
  return notice('warn', `It still has frozen mail: ${counted(messages, 'message')}`,
                'After a thaw, that mail is delivered. If it is spam, cancel and delete it first.');
}

/** @param {string} key */
export function thawKey(key) {
  const hasOtherQueues = session.shared_counters && !session.shared_queue;
  const backlog = h('div.stack', {role: 'status'}, loading('Counting its frozen mail…'));
  // Without this, a key could not be thawed while its mail keeps coming, or while the sidecar is down.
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
      hasOtherQueues && notice('warn', '', 'The thaw is for all nodes. Delete its spam on each of the others first.'),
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
