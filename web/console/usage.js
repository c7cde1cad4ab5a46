// Shows how much of its limits a key has used.

import {get} from './api.js';
import {foreign, h, joined} from './dom.js';
import {counted, moment, number, perPeriod, relative, secondsUntil, size} from './format.js';
import {badge, link, meter} from './parts.js';
import {href} from './route.js';

/** @typedef {import('./dom.js').Content} Content */

const NOUNS = {
  failure_share: 'failed deliveries', complaint_share: 'complaints', complaints: 'complaint',
  deferrals: 'deferred recipient', count: 'message', recipients: 'recipient', 'distinct.asn': 'autonomous system',
};
const ORIGINS = {'run-time': 'set by an override', config: 'set for this key in the config',
                 earned: 'earned by its own busiest period'};

/** @type {(metric: string) => boolean} */
const isBytes = (metric) => metric.endsWith('size');

/** @type {(metric: string) => boolean} */
const isShare = (metric) => metric.endsWith('_share');

/** @type {(key: string) => HTMLElement} A link to all that is known of a key. */
export const keyLink = (key) => link(foreign(key), href('search', {q: key}));

/**
 * @param {string} metric
 * @param {?number} value Null is unlimited.
 * @returns {string} As in "100 messages".
 */
export function amount(metric, value) {
  if (isBytes(metric))
    return `${value === null ? 'any amount' : size(value)} of mail${metric === 'size' ? '' : ' times recipients'}`;
  if (isShare(metric))
    return `${value === null ? 'any share of' : `${value}%`} ${NOUNS[metric]}`;
  const isDistinct = metric.startsWith('distinct.');
  const noun = NOUNS[metric] ?? (isDistinct ? metric.slice('distinct.'.length).replace('_', ' ') : 'failed delivery');
  const plural = `${noun.replace(/ry$/, 'rie')}s`;
  return value === null ? `any number of ${plural}` : counted(value, noun, plural);
}

/** @type {(row: Object) => string} As in "100 messages an hour". */
const allowance = (row) => `${amount(row.metric, row.limit)} ${perPeriod(row.period)}`;

function figures(row) {
  if (row.limit === null) return `${amount(row.metric, row.used)}, with no limit`;
  const used = isBytes(row.metric) ? size(row.used) : number(row.used) + (isShare(row.metric) ? '%' : '');
  return `${used} of ${allowance(row)}`;
}

function sentBy({owner, script, recipients}) {
  return [foreign(owner), script && [' by the script ', foreign(script)], ` (${counted(recipients, 'recipient')})`];
}

function remarks(row) {
  return [
    row.full && !row.frozen && secondsUntil(row.next_free) > 1 && ['room ', relative(row.next_free)],
    row.held > 0 && `${number(row.held)} held`,
    row.dry_run?.messages > 0 && `${counted(row.dry_run.messages, 'message')} went past it`,
    row.capped_until && ['as the rule is new, until ', moment(row.capped_until)],
    row.limit_from !== 'rule' && !row.capped_until && (ORIGINS[row.limit_from] ?? `set by ${row.limit_from}`),
    row.backed_off_from && `backed off from ${number(row.backed_off_from)}`,
    row.ramp_step && `on step ${row.ramp_step} of its ramp`,
    row.ramp_ends && ['grows until ', moment(row.ramp_ends)],
    row.used_by.length > 0 && ['most from ', joined(row.used_by.map(sentBy), ', ')],
  ];
}

/**
 * One limit, with its meter.
 * @param {Object} row
 * @param {{title?: Content}} options Without a title, it has the rule's name.
 * @returns {HTMLElement}
 */
export function usageMeter(row, {title} = {}) {
  const share = row.limit ? row.used / row.limit : 0;
  const tone = row.frozen ? 'cold' : row.full || share >= 0.8 ? 'warn' : 'good';
  const marks = [row.frozen && badge('cold', 'frozen'), row.dry_run && badge('plain', 'dry run')];
  return h('div',
           h('div.spread', h('span', joined([title ?? row.rule, ...marks], ' ')), h('span.muted', figures(row))),
           meter(share, tone),
           h('small', joined([title && row.rule, ...remarks(row)])));
}

/**
 * The keys that are nearest their limits.
 * @param {number} lines
 * @returns {Promise<?HTMLElement>} Null if there are none.
 */
export async function fullestKeys(lines) {
  const {usage} = await get('top', {lines});
  const item = (row) => usageMeter(row, {title: keyLink(row.key)});
  return usage.length > 0 ? h('div.divided', usage.map(item)) : null;
}
