// The held mail: filters, the list or its groups, actions on it, and its export as CSV.
// @ts-nocheck

import {canOperate, getResponse, isScoped} from './api.js';
import {ALL_ACTIONS, mailButtons} from './bulk.js';
import {openDialog, showStep} from './dialog.js';
import {fill, foreign, h, joined} from './dom.js';
import {counted, size} from './format.js';
import {GROUPINGS, groupTable} from './groups.js';
import {failure, pagedTable} from './load.js';
import {MAIL_COLUMNS, STATES, pausedNotice} from './mail.js';
import {button, empty, heading, input, link, queryForm, queueNote, select, tabs} from './parts.js';
import {href} from './route.js';

const EXPORT_PAGE_LENGTH = 5000;

// The first four are always shown.
const FILTERS = [
  {name: 'sender', label: 'Sender', placeholder: 'alice@example.org'},
  {name: 'recipient', label: 'Recipient', placeholder: '@example.net'},
  {name: 'subject', label: 'Subject', placeholder: 'Words in it'},
  {name: 'state', label: 'State', choices: Object.keys(STATES).map((state) => [state, state])},
  {name: 'user', label: 'Login'},
  {name: 'client', label: 'Client', placeholder: '192.0.2.0/24'},
  {name: 'key', label: 'Key', placeholder: 'user:alice@example.org'},
  {name: 'rule', label: 'Rule'},
  {name: 'queue_id', label: 'The MTA’s queue ID'},
  {name: 'older_than', label: 'Older than', placeholder: '2h'},
  {name: 'newer_than', label: 'Newer than', placeholder: '30m'},
  {name: 'known', label: 'Recipient is', choices: [['true', 'known'], ['false', 'a stranger']]},
  {name: 'stranded', label: 'Stranded', choices: [['true', 'without its rule or relay']]},
];

function filtersIn(params) {
  const filters = Object.fromEntries(FILTERS.map(({name}) => [name, params.get(name)]).filter(([, value]) => value));
  const group = params.getAll('group').filter(Boolean);
  return group.length > 0 ? {...filters, group} : filters;
}

// A subject with a * is a glob as it stands. Any other is text to find anywhere in it.
function selectorsOf(filters) {
  const selectors = {...filters};
  if (filters.subject?.includes('*') === false) selectors.subject = `*${filters.subject.replace(/[\\?[]/g, '\\$&')}*`;
  for (const name of ['known', 'stranded'])
    if (['true', 'false'].includes(filters[name])) selectors[name] = filters[name] === 'true';
  return selectors;
}

function filtersInWords(filters) {
  const words = FILTERS.filter(({name}) => filters[name]).map(({name, label, choices}) =>
    [`${label.toLowerCase()} “`, foreign(new Map(choices).get(filters[name]) ?? filters[name]), '”']);
  if (filters.group) words.push('the chosen group');
  if (words.length > 0) return ['All held mail that matches: ', joined(words, ', '), '.'];
  return `All held mail, of everybody${isScoped() ? ' in your domains' : ''}.`;
}

function filterForm(filters, by) {
  const field = ({name, label, placeholder, choices}) => (choices
    ? select(label, name, filters[name], [['', 'any'], ...choices]) : input(label, name, filters[name], {placeholder}));
  const others = FILTERS.slice(4);
  const group = (token) => h('label.check',
    h('input', {type: 'checkbox', name: 'group', value: token, checked: true}), 'Only the chosen group');
  return queryForm('queue', '.card.stack',
    h('div.fields', FILTERS.slice(0, 4).map(field)),
    h('div.more',
      h('details', {open: others.some(({name}) => filters[name])}, h('summary', 'More filters'),
        h('div.fields', others.map(field))),
      h('div.row', h('button.primary', {id: 'filter'}, 'Filter'),
        Object.keys(filters).length > 0 && link('Clear', href('queue', {by}), '.button'), filters.group?.map(group))),
    h('input', {type: 'hidden', name: 'by', value: by}));
}

function save(blob, name) {
  const url = URL.createObjectURL(blob);
  h('a', {href: url, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

async function exportCsv(selectors) {
  const dialog = openDialog();
  const progress = h('p', {role: 'status'}, 'Reading the queue.');
  const close = () => dialog.close();
  const pages = [];
  showStep(dialog, {title: 'Exporting…', body: progress, buttons: button('Cancel', close)});
  try {
    let after;
    do {
      const response = await getResponse('queue', {...selectors, format: 'csv', limit: EXPORT_PAGE_LENGTH, after});
      pages.push(await response.blob());
      after = response.headers.get('Mailweir-Next');
      progress.textContent = `${size(pages.reduce((sum, page) => sum + page.size, 0))} so far.`;
    } while (after && dialog.open);
    if (dialog.open) save(new Blob(pages, {type: 'text/csv'}), 'mailweir-queue.csv');
    close();
  } catch (error) {
    showStep(dialog, {title: 'Nothing was exported', body: failure(error), buttons: button('Close', close)});
  }
}

function mailList(filters, ifEmpty, banner) {
  const selectors = selectorsOf(filters);
  const ticked = new Set();
  const scope = h('span.muted', {role: 'status'});
  const tell = () => fill(scope, ticked.size > 0 ? `${counted(ticked.size, 'ticked message')}:` : 'All that match:');
  const tick = ({id, subject}) => h('input', {type: 'checkbox', 'aria-label': `Choose ${subject || id}`,
    onchange: (event) => {
      ticked[event.target.checked ? 'add' : 'delete'](id);
      tell();
    }});
  let listed; // the last page; its count has all the rows so far
  const choose = () => {
    const shown = {...selectors, up_to: listed.upTo};
    if (ticked.size > 0) return [{...shown, id: [...ticked]}, 'The mail that you have ticked.'];
    if (listed.next === null) return [shown, filtersInWords(filters)];
    return [selectors, [filtersInWords(filters), ' The list shows only its beginning.']];
  };
  const actions = h('div.row', {hidden: true}, scope, h('div.row', mailButtons(ALL_ACTIONS, choose, '.small')));
  const columns = canOperate() ? [{label: 'Choose', kind: 'tick', cell: tick}, ...MAIL_COLUMNS] : MAIL_COLUMNS;
  const onPage = (page) => {
    listed = page;
    if (page.items.length > 0) actions.hidden = false;
    fill(banner, page.paused && pausedNotice());
  };
  tell();
  const query = {...selectors, remember: canOperate() || null};
  return [canOperate() && actions, pagedTable('queue', query, columns, ifEmpty, {onPage})];
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function queuePage(params) {
  const filters = filtersIn(params);
  const by = new Map(GROUPINGS).has(params.get('by')) ? params.get('by') : '';
  const banner = h('div.stack');
  const ifEmpty = Object.keys(filters).length > 0
    ? empty('No held mail matches', ['Loosen the filters, or look in the ', link('history', href('history')), '.'])
    : empty('No mail is held', ['What has left is in the ', link('history', href('history')), '.']);
  // The server takes several groups as alternatives, so a group cannot be divided further.
  const views = filters.group ? h('h2', 'Messages of one group')
    : tabs('Group by', [['', 'Messages'], ...GROUPINGS], by, (value) => href('queue', {...filters, by: value}));
  const [actions, list] = by && !filters.group ? [null, groupTable(by, selectorsOf(filters), ifEmpty)]
                                               : mailList(filters, ifEmpty, banner);
  return [
    heading('Queue', 'The mail that is held now, oldest first.', queueNote(),
            button('Export CSV', () => exportCsv(selectorsOf(filters)))),
    banner,
    filterForm(filters, by),
    h('section.card.stack', h('div.spread.toolbar', views, actions), list),
  ];
}
