// The held mail: filters, the list or its groups, actions on it, and its export as CSV.
// @ts-nocheck

import {canOperate, isScoped, session} from './api.js';
import {ALL_ACTIONS, mailButtons} from './bulk.js';
import {fill, foreign, h, joined} from './dom.js';
import {exportCsv} from './export.js';
import {counted} from './format.js';
import {GROUPINGS, groupTable} from './groups.js';
import {pagedTable} from './load.js';
import {MAIL_COLUMNS, STATES, pausedNotice} from './mail.js';
import {button, empty, heading, input, link, queryForm, select, tabs, typedIn} from './parts.js';
import {memoryOf} from './place.js';
import {href, queryString} from './route.js';

const EXPORT_PAGE_LENGTH = 5000;

// The first four are always shown.
const FILTERS = [
  {name: 'sender', label: 'Sender', placeholder: 'alice@example.org'},
  {name: 'recipient', label: 'Recipient', placeholder: '@example.net'},
  {name: 'words', label: 'Subject', placeholder: 'Words in it'},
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
  {name: 'subject', label: 'Whole subject, with wildcards', placeholder: 'Invoice ??? *'},
  {name: 'node', label: 'Node', isShown: () => session.shared_counters},
  {name: 'audit_id', label: 'Deleted by the audit’s entry', isShown: (filters) => filters.deleted},
];

function filtersIn(params) {
  const filters = Object.fromEntries(FILTERS.map(({name}) => [name, params.get(name)]).filter(([, value]) => value));
  const group = params.getAll('group').filter(Boolean);
  if (params.get('deleted') === 'true') filters.deleted = true;
  return group.length > 0 ? {...filters, group} : filters;
}

const hasFilter = (filters) => Object.keys(filters).some((name) => name !== 'deleted');

function filtersInWords(filters) {
  const words = FILTERS.filter(({name}) => filters[name]).map(({name, label, choices}) =>
    [`${label.toLowerCase()} “`, foreign(new Map(choices).get(filters[name]) ?? filters[name]), '”']);
  if (filters.group) words.push('the chosen group');
  const all = `All ${filters.deleted ? 'deleted' : 'held'} mail`;
  if (words.length > 0) return [`${all} that matches: `, joined(words, ', '), '.'];
  return `${all}, of everybody${isScoped() ? ' in your domains' : ''}.`;
}

function filterForm(filters, by) {
  const field = ({name, label, placeholder, choices}) => (choices
    ? select(label, name, filters[name], [['', 'any'], ...choices]) : input(label, name, filters[name], {placeholder}));
  const others = FILTERS.slice(4).filter(({isShown}) => !isShown || isShown(filters));
  const group = (token) => h('label.check',
    h('input', {type: 'checkbox', name: 'group', value: token, checked: true}), 'Only the chosen group');
  return queryForm('queue', '.card.stack',
    h('div.fields', FILTERS.slice(0, 4).map(field)),
    h('div.more',
      h('details', {open: others.some(({name}) => filters[name])}, h('summary', 'More filters'),
        h('div.fields', others.map(field))),
      h('div.row', h('button.primary', {id: 'filter'}, 'Filter'),
        hasFilter(filters) && link('Clear', href('queue', {by, deleted: filters.deleted}), '.button'),
        filters.group?.map(group))),
    h('input', {type: 'hidden', name: 'by', value: by}),
    h('input', {type: 'hidden', name: 'deleted', value: filters.deleted && 'true'}));
}

function mailList(selectors, ifEmpty, banner) {
  const memory = memoryOf();
  const tickedBefore = memory.get('ticked') ?? new Set();
  const ticked = new Set(); // of the rows that are shown
  memory.set('ticked', ticked);
  const scope = h('span.muted', {role: 'status'});
  const tell = () => fill(scope, ticked.size > 0 ? `${counted(ticked.size, 'ticked message')}:` : 'All that match:');
  const tick = ({id, subject}) => {
    if (tickedBefore.has(id)) ticked.add(id);
    return h('input', {type: 'checkbox', 'aria-label': `Choose ${subject || id}`, checked: ticked.has(id),
      onchange: (event) => {
        ticked[event.target.checked ? 'add' : 'delete'](id);
        tell();
      }});
  };
  let listed; // the last page; its count has all the rows so far
  const choose = () => {
    const shown = {...selectors, up_to: listed.upTo};
    if (ticked.size > 0) return [{...shown, id: [...ticked]}, 'The mail that you have ticked.'];
    if (listed.next === null) return [shown, filtersInWords(selectors)];
    return [selectors, [filtersInWords(selectors), ' The list shows only its beginning.']];
  };
  const verbs = selectors.deleted ? ['restore', 'purge'] : ALL_ACTIONS;
  const actions = h('div.row', {hidden: true}, scope, h('div.row', mailButtons(verbs, choose, '.small')));
  const columns = canOperate() ? [{label: 'Choose', kind: 'tick', cell: tick}, ...MAIL_COLUMNS] : MAIL_COLUMNS;
  const onPage = (page) => {
    listed = page;
    if (page.items.length > 0) actions.hidden = false;
    fill(banner, page.paused && pausedNotice());
    tell();
  };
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
  const kind = filters.deleted ? 'deleted' : 'held';
  const ifEmpty = hasFilter(filters)
    ? empty(`No ${kind} mail matches`, ['Loosen the filters, or look in the ', link('history', href('history')), '.'])
    : empty(filters.deleted ? 'No deleted mail is kept' : 'No mail is held',
            ['What has left is in the ', link('history', href('history')), '.']);
  // The server takes several groups as alternatives, so a group cannot be divided further.
  const views = filters.group ? h('h2', 'Messages of one group')
    : tabs('Group by', [['', 'Messages'], ...GROUPINGS], by, (value) => href('queue', {...filters, by: value}));
  const [actions, list] = by && !filters.group ? [null, groupTable(by, filters, ifEmpty)]
                                               : mailList(filters, ifEmpty, banner);
  const form = filterForm(filters, by);
  const typed = () => filtersIn(typedIn(form));
  const unapplied = h('small', {hidden: true, role: 'status'}, 'The list is not yet filtered by what you have typed.');
  const results = h('fieldset.stack', h('div.spread.toolbar', views, actions), unapplied, list);
  // A filter that is typed and not applied must not seem to bound an action.
  form.addEventListener('input', () => {
    results.disabled = queryString(typed()) !== queryString(filters);
    unapplied.hidden = !results.disabled;
  });
  return [
    heading('Queue', filters.deleted ? 'Deleted mail that can still be restored.' : 'Held mail, oldest first.',
            tabs('Kind', [['held', 'Held'], ['deleted', 'Deleted']], kind, (value) =>
              href('queue', {...filters, by, audit_id: null, deleted: value === 'deleted' || null})),
            button('Export CSV', () =>
              exportCsv('queue', {...typed(), limit: EXPORT_PAGE_LENGTH}, 'mailweir-queue.csv'))),
    banner,
    form,
    h('section.card', results),
  ];
}
