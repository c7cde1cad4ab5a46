// Whose mail each rule has stopped, or as a dry run would have.

import {get, isScoped} from './api.js';
import {coverageCard} from './coverage.js';
import {h, joined} from './dom.js';
import {counted, moment} from './format.js';
import {load} from './load.js';
import {badge, card, empty, heading, tabs, warnings} from './parts.js';
import {href} from './route.js';
import {keyLink} from './usage.js';

/** @typedef {import('./dom.js').Content} Content */

/** @type {[string, string][]} */
const PERIODS = [['1d', 'Day'], ['7d', 'Week'], ['30d', 'Month']];
const VERBS = {quarantine: 'delayed', discard: 'discarded', tempfail: 'refused', reject: 'refused'};

/** @type {(stopped: Object) => string} */
const amountOf = ({messages, recipients}) => `${counted(messages, 'message')} for ${counted(recipients, 'recipient')}`;

/** @type {(rule: Object) => string} */
function summary(rule) {
  const lead = rule.dry_run ? 'It would have' : 'It has';
  if (rule.keys === 0 && rule.messages === 0) return `${lead} stopped no mail.`;
  const frozen = rule.frozen_keys > 0 ? `, and frozen ${counted(rule.frozen_keys, 'key')}` : '';
  return `${lead} ${VERBS[rule.action] ?? 'stopped'} ${amountOf(rule)}${frozen}.`;
}

/** @type {(rule: Object) => Content} */
function ruleCard(rule) {
  const frozen = rule.dry_run ? 'would be frozen' : 'was frozen';
  const keyRow = (key) => h('li',
    h('div.spread', h('span', joined([keyLink(key.key), key.freezes > 0 && badge('cold', frozen)], ' ')),
      h('span.muted', amountOf(key))),
    h('small', 'From ', moment(key.first), ' to ', moment(key.last)));
  const unnamed = rule.keys - rule.top.length;
  return card(rule.rule, rule.dry_run && badge('plain', 'dry run'), h('p', summary(rule)),
              rule.capped_until && h('p.muted', 'It is new: keys have its cap until ', moment(rule.capped_until)),
              rule.top.length > 0 && h('ul.divided', rule.top.map(keyRow)),
              unnamed > 0 && h('p.muted', `And ${counted(unnamed, 'more key')}.`));
}

/** @type {(since: string) => Promise<Content>} */
async function report(since) {
  const answer = await get('report', {since, lines: 50});
  return [warnings(answer.warnings), h('p.muted', 'Since ', moment(answer.since)),
          answer.rules.length > 0 ? answer.rules.map(ruleCard) : empty('There is no rule', 'Add one to the config.'),
          coverageCard(answer.coverage)];
}

/**
 * @param {URLSearchParams} params
 * @returns {Content}
 */
export function reportPage(params) {
  const since = params.get('since') ?? '7d';
  const title = heading('Report', 'Whose mail each rule has stopped, or as a dry run would have.');
  if (isScoped()) return [title, empty('The report is for the whole site', 'Your domains’ mail is in the history.')];
  return [title, tabs('Period', PERIODS, since, (value) => href('report', {since: value})), load(() => report(since))];
}
