// The answer to a search: why the mail of an address is late, its limits, and what became of its mail.

import {delayNotice, healthNotice, refusalNotice} from './answer.js';
import {canOperate, collect, get, isScoped, nullIf, path} from './api.js';
import {foreign, h} from './dom.js';
import {counted, sentence, withLocalTimes} from './format.js';
import {freezeKey, raiseLimits, resetCounters} from './key-actions.js';
import {load} from './load.js';
import {FATE_COLUMNS, MAIL_COLUMNS} from './mail.js';
import {button, card, heading, link, notice, table, warnings} from './parts.js';
import {href} from './route.js';
import {usageMeter} from './usage.js';

const MOST_ROWS = 5;
const LIST_NAMES = {
  user: 'of the login', sender: 'from the address', recipient: 'to the address', client: 'from the client',
  key: 'under the key',
};

function limitsCard({key, usage, raises, may_be_frozen: mayBeFrozen}) {
  const ofRule = (rule) => {
    const raise = raises.find((one) => one.rule === rule);
    return h('div.stack.tight', usage.filter((row) => row.rule === rule).map((row) => usageMeter({...row, held: null})),
      canOperate() && raise && h('div.row', button('Raise the limit', () => raiseLimits([raise]), '.small'),
                                 button('Reset', () => resetCounters(raise), '.small')));
  };
  const rules = [...new Set(usage.map((row) => row.rule))];
  return card(['Limits of ', foreign(key)],
              canOperate() && mayBeFrozen && button('Freeze', () => freezeKey(key), '.small'),
              rules.length > 0 ? h('div.divided', rules.map(ofRule)) : h('p.muted', 'No limit is shown for this key.'));
}

function frozenNotice({key, frozen_by: freeze}) {
  return notice('cold', [foreign(freeze || key), ' is frozen'],
    freeze ? 'Its mail is kept until somebody releases it or ends the freeze.' : 'Ask the postmaster, who can see why.',
    freeze && link('Open the incident', href('incident', {key: freeze}), '.button.primary'));
}

function summary({outcome, trace, refusal}) {
  const caveats = trace.caveats.map((text) => [withLocalTimes(sentence(text)), ' ']);
  if (outcome === 'incomplete') return notice('warn', 'This search is not complete', caveats);
  if (outcome === 'unknown')
    return notice('plain', `Nothing is known of this${isScoped() ? ' in your domains' : ''}`,
                  ['Check the spelling. ', caveats]);
  return outcome === 'none_held' && !refusal && notice('plain', 'No mail is waiting here', caveats);
}

async function heldCard({selector, value, messages}) {
  const query = {[selector]: value};
  const page = await collect('queue', query, {want: MOST_ROWS}).catch(nullIf(503));
  return card(`${counted(messages, 'held message')} ${LIST_NAMES[selector]}`,
              link('Open in the queue', href('queue', query), '.button.small'),
              page !== null && page.items.length > 0 && table(MAIL_COLUMNS, page.items));
}

async function results(who) {
  const [found, status] = await Promise.all([get(path('search', who)), get('status')]);
  if (found.message_id) {
    location.replace(href('message', {id: found.message_id}));
    return null;
  }
  const {held, keys, trace} = found;
  // Two lists can have mail that is late for one reason.
  const delays = held.flatMap((list) => list.delays.map((delay) => ({list, delay})));
  const named = new Set(delays.map(({delay}) => delay.incident));
  const frozen = new Map(keys.filter(({frozen_by: freeze}) => freeze !== null && !named.has(freeze || null))
    .map((key) => [key.frozen_by, key]));
  const ofList = ({list, delay}) =>
    [held.length > 1 && delay === list.delays[0] && h('h2', `Mail ${LIST_NAMES[list.selector]}`), delayNotice(delay)];
  return [
    h('div.stack.tight', healthNotice(status), warnings(found.warnings), [...frozen.values()].map(frozenNotice),
      found.refusal && refusalNotice(found.refusal), delays.map(ofList), summary(found)),
    await Promise.all(held.map(heldCard)),
    keys.length > 0 && h('div.columns', keys.map(limitsCard)),
    trace.fates.length > 0 && card('Lately', link('All its history', href('history', {who})),
                                   table(FATE_COLUMNS, trace.fates)),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function searchPage(params) {
  const who = params.get('q')?.trim();
  if (!who) return heading('Search', 'Enter an address, a login or a queue ID in the box above.');
  return [heading(foreign(who)), load(() => results(who), {every: 20})];
}
