// One frozen key: the evidence, its backlog in groups, who has got its mail, and the steps that end the incident.
// @ts-nocheck

import {canOperate, get, path} from './api.js';
import {approveKey} from './approve.js';
import {actOnMail} from './bulk.js';
import {countMail} from './count.js';
import {fill, foreign, h, joined} from './dom.js';
import {exportCsv} from './export.js';
import {counted, moment, number, relative, sentence, withLocalTimes} from './format.js';
import {GROUPINGS, groupTable} from './groups.js';
import {thawKey} from './key-actions.js';
import {load} from './load.js';
import {FATE_COLUMNS} from './mail.js';
import {button, card, empty, facts, heading, link, notice, table, tabs, warnings} from './parts.js';
import {href, pageSignal} from './route.js';

const MOST_SUBJECTS = 3; // The groups below have them all.
const MOST_RECIPIENTS = 10;

const list = (values) => values?.length > 0 && joined(values.map(foreign), ', ');

function strangersInWords({since, let_out: letOut, held, known_before: known, days_before: days}) {
  const usual = known > 0 ? `Before, it wrote to ${counted(known, 'address', 'addresses')} in ${counted(days, 'day')}.`
                          : 'No earlier mail of it is known.';
  return [`${number(letOut + held)} since `, moment(since), `; ${number(letOut)} got mail.`, h('small', usual)];
}

function evidenceCard({key, rule, since, evidence}) {
  const subjects = (evidence?.subjects ?? []).slice(0, MOST_SUBJECTS);
  return card('Evidence at the freeze', link('Its limits and history', href('search', {q: key})), facts([
    ['Frozen', [moment(since), ' (', relative(since), '), by ', rule ? `the rule ${rule}` : 'an operator']],
    ['Cause at the time', evidence?.reason && sentence(evidence.reason)],
    ['Strangers', evidence?.strangers && strangersInWords(evidence.strangers)],
    ['Clients', list(evidence?.clients)],
    ['Networks', list(evidence?.networks)],
    ['Countries', list(evidence?.countries)],
    ['Subjects', subjects.length > 0 && subjects.map((text) => h('div.clamp', foreign(text)))],
  ]));
}

function stepsCard(key, deleteRest) {
  const step = (title, text, action) => h('li.step', h('div', h('h3', title), h('small', text)), action);
  return card('What to do', button('Approve all as genuine', () => approveKey(key), '.small'), h('ol.divided',
    step('1. Release what is genuine', 'Look below for small groups, the usual client, and known recipients.'),
    step('2. Delete the rest', 'If the account was stolen, change its password first, or more will come.',
         deleteRest),
    step('3. Thaw', 'Its mail flows again, at its usual pace.', button('Thaw', () => thawKey(key)))));
}

// `onShown` gets the count of all the frozen mail, as it was when the card was drawn.
function backlogCard(selectors, params, onShown) {
  const by = new Map(GROUPINGS).has(params.get('by')) ? params.get('by') : 'subject';
  const known = params.get('known') === 'true' || null;
  const view = (change) => href('incident', {key: selectors.key, by, known, ...change});
  const title = h('span', 'Frozen mail');
  const onTotal = (total, upTo) => {
    if (by !== 'recipient_domain') fill(title, `Frozen mail: ${counted(total, 'message')}`);
    if (!known) onShown(upTo);
  };
  const ifEmpty = known ? empty('None of it is to a known recipient', 'Choose “To anyone” to see all of it.')
                        : empty('No frozen mail is left', 'The key can be thawed once the account is safe.');
  const groups = () => groupTable(by, known ? {...selectors, known} : selectors, ifEmpty, onTotal);
  // All is counted before the known recipients are listed, so that no mail to one of them is counted and not shown.
  const signal = pageSignal();
  const countThenGroups = async () => {
    onShown((await countMail('delete', selectors, () => !signal.aborted)).bounds.up_to);
    return groups();
  };
  return card(title, h('div.row',
      tabs('Recipients', [['anyone', 'To anyone'], ['known', 'To known recipients']], known ? 'known' : 'anyone',
           (value) => view({known: value === 'known' || null})),
      tabs('Group by', GROUPINGS, by, (value) => view({by: value}))),
    known && canOperate() ? load(countThenGroups) : groups());
}

function withoutFreeze(key, wider) {
  if (wider !== null)
    return notice('cold', 'This key is under a wider freeze', 'It has none of its own.',
                  wider && link('Open that incident', href('incident', {key: wider}), '.button'));
  return notice('good', 'This key is not frozen', 'It has been thawed, or never had a freeze of its own.',
                link('See its mail and limits', href('search', {q: key}), '.button'));
}

function otherMailNotice(key, {state, sentences}) {
  return notice('warn', withLocalTimes(sentences[0]), 'That mail is not listed below, and a thaw does not let it go.',
                link('Review', href('queue', {key, state}), '.button'));
}

function recipientsCard({key, began}) {
  const [target, query] = [path('trace', key), {since: began, sent: true}];
  const list = async () => {
    const trace = await get(target, {...query, lines: MOST_RECIPIENTS});
    const more = trace.recipients > trace.fates.length && ` These are the latest ${trace.fates.length}.`;
    return [
      warnings(trace.warnings),
      h('p', `${counted(trace.recipients, 'copy has', 'copies have')} left`, began && [' since ', moment(began)],
        ', genuine ones too.', more),
      trace.fates.length > 0 && table(FATE_COLUMNS, trace.fates),
      h('small', trace.caveats.slice(0, 2).map((text) => [withLocalTimes(sentence(text)), ' '])),
    ];
  };
  return card('Who has got its mail',
              button('Export CSV', () => exportCsv(target, query, 'mailweir-recipients.csv'), '.small'), load(list));
}

async function incident(key, params) {
  const {freeze, frozen_by: wider, other_mail: otherMail} = await get(path('incidents', key));
  if (!freeze) return withoutFreeze(key, wider);
  const selectors = {key, state: 'frozen'};
  const rest = ['The mail of ', foreign(key), ' that was frozen when this page was drawn. ',
                'What you have released is spared.'];
  let shown;
  const deleteRest = button('Delete the rest', () => actOnMail('delete', {...selectors, up_to: shown}, rest),
                            '.danger');
  deleteRest.disabled = true;
  const onShown = (upTo) => {
    shown = upTo;
    deleteRest.disabled = false;
  };
  return [h('div.columns', evidenceCard(freeze), canOperate() && stepsCard(key, deleteRest)),
          otherMail.map((delay) => otherMailNotice(key, delay)),
          backlogCard(selectors, params, onShown), recipientsCard(freeze)];
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function incidentPage(params) {
  const key = params.get('key');
  if (!key) return heading('Incident', ['Choose one of the ', link('incidents', href('incidents')), '.']);
  return [heading(['Incident: ', foreign(key)]), load(() => incident(key, params))];
}
