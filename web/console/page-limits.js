// The keys that are nearest their limits, and the overrides that are in force.
// @ts-nocheck

import {canOperate, get} from './api.js';
import {h, joined} from './dom.js';
import {moment} from './format.js';
import {endOverride} from './key-actions.js';
import {load} from './load.js';
import {button, card, empty, heading, table} from './parts.js';
import {amount, fullestKeys, keyLink} from './usage.js';

const MOST_KEYS = 50;

async function overrides() {
  const {overrides: list} = await get('overrides');
  if (list.length === 0) return empty('No limit is raised now', 'To raise one for a while, open its key below.');
  const amounts = (limits) => Object.entries(limits).map((limit) => amount(...limit));
  const limits = ({limits: own, permanent_limits: permanent}) => [
    amounts(own).map((text) => h('div', text)), permanent && h('small', 'and then ', joined(amounts(permanent), ', '))];
  return table([
    {label: 'Key', kind: 'main', cell: ({key, rule}) => [keyLink(key), h('small', rule)]},
    {label: 'Allows', cell: limits},
    {label: 'Until', kind: 'number', cell: ({until}) => (until ? moment(until) : 'permanent')},
    canOperate() && {label: 'Actions', kind: 'buttons', cell: (row) => button('End', () => endOverride(row), '.small')},
  ].filter(Boolean), list);
}

/** @returns {import('./dom.js').Content} */
export function limitsPage() {
  const nobody = () => empty('No key has used anything', 'Keys appear here as their mail is counted.');
  return [
    heading('Limits', 'Who has a limit of their own, and who is about to meet one.'),
    card('Overrides', '', load(overrides)),
    card('Nearest their limits', '', load(async () => (await fullestKeys(MOST_KEYS)) ?? nobody(), {every: 10})),
  ];
}
