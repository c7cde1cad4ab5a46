// Shows how much outbound mail is under no rule, and where it comes from.

import {foreign, h, joined} from './dom.js';
import {counted, moment, number} from './format.js';
import {card, link, notice} from './parts.js';
import {href} from './route.js';

/** @typedef {import('./dom.js').Content} Content */

/** @type {(coverage: Object) => string} */
const inWords = ({uncovered, outbound, share}) =>
  `${number(uncovered)} of ${counted(outbound, 'outbound recipient')} (${share})`;

/** @type {(source: Object) => Content} */
function sourceRow({client, listener, local, has_login: hasLogin, recipients, sender_domains: domains}) {
  const way = local ? 'The sendmail command' : `${client}${listener ? ` on port ${listener}` : ''}`;
  const domain = (one) => [foreign(one.domain || '<>'), ` (${number(one.recipients)})`];
  return h('li',
    h('div.spread', h('span', `${way}, ${hasLogin ? 'with' : 'without'} a login`),
      h('span.muted', counted(recipients, 'recipient'))),
    domains.length > 0 && h('small', 'Senders in ', joined(domains.map(domain), ', ')));
}

/** @type {(coverage: Object) => Content} */
export const coverageCard = (coverage) => card('Under no rule', null,
  h('p', `${inWords(coverage)} since `, moment(coverage.since), '.'),
  coverage.sources.length > 0 && h('ul.divided', coverage.sources.map(sourceRow)),
  coverage.is_large && h('p.muted', 'The command mailweir doctor prints the identity or rule that would cover it.'));

/** @type {(coverage: ?Object) => Content} Nothing unless the gap is large. */
export const coverageNotice = (coverage) => coverage?.is_large && notice('warn', 'Mail leaves under no rule',
  `${inWords(coverage)} in the last day. No limit or freeze of a login reaches that mail.`,
  link('See its sources', href('report', {since: '1d'}), '.button'));
