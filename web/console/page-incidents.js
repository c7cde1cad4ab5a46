// The list of frozen keys.

import {allFreezes, canOperate} from './api.js';
import {foreign, h} from './dom.js';
import {moment, number, sentence} from './format.js';
import {freezeKey} from './key-actions.js';
import {load} from './load.js';
import {button, empty, heading, link, table} from './parts.js';
import {href} from './route.js';

const COLUMNS = [
  {label: 'Key', kind: 'main', cell: ({key}) => link(foreign(key), href('incident', {key}))},
  {label: 'Frozen by', cell: ({rule, evidence}) => [
    rule ? `The rule ${rule}` : 'An operator', evidence?.reason && h('small', sentence(evidence.reason))]},
  {label: 'Held', kind: 'number', cell: ({held}) => held !== null && number(held)},
  {label: 'Since', kind: 'number', cell: ({since}) => moment(since)},
];

async function list() {
  const freezes = await allFreezes();
  if (freezes.length === 0)
    return empty('Nothing is frozen', 'An account that a rule takes for stolen appears here, with its mail.');
  return table(COLUMNS, freezes);
}

/** @returns {import('./dom.js').Content} */
export function incidentsPage() {
  return [
    heading('Incidents', 'Frozen keys. Their mail is kept until somebody decides.',
            canOperate() && button('Freeze a key', () => freezeKey())),
    h('section.card', load(list, {every: 10})),
  ];
}
