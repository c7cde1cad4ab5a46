// The rules in plain words, and a form that tells what they would do to a message now.
// @ts-nocheck

import {get, isScoped} from './api.js';
import {foreign, h, joined, printable} from './dom.js';
import {sentence} from './format.js';
import {load} from './load.js';
import {badge, card, empty, heading, input, notice, queryForm, select, warnings} from './parts.js';
import {usageMeter} from './usage.js';

const ACTIONS = {
  quarantine: ['warn', 'holds'], tempfail: ['bad', 'defers'], reject: ['bad', 'rejects'], discard: ['bad', 'discards'],
};

const VERDICTS = {
  accept: ['good', 'would be accepted'],
  quarantine: ['warn', 'would be held'],
  tempfail: ['bad', 'would be refused for now'],
  reject: ['bad', 'would be refused'],
  discard: ['bad', 'would be accepted and dropped'],
};

const HOLDS = {paced: 'until there is room', fixed: 'for a set time', manual: 'until a person releases it'};
const RARE_FIELDS = ['client', 'size', 'listener', 'local', 'header'];

async function ruleList() {
  const {rules} = await get('rules');
  if (rules.length === 0)
    return empty('There are no rules', 'All mail passes. Add a [[rule]] to the config, and reload.');
  return h('ul.divided', rules.map(({rule, action, dry_run: isDryRun, sentences}) => h('li.stack.tight',
    h('div.row', h('h3', rule), badge(...ACTIONS[action] ?? ['plain', action]), isDryRun && badge('plain', 'dry run')),
    h('p', sentences.join(' ')))));
}

function explainForm(params) {
  const text = (label, name, attributes) => input(label, name, params.get(name), attributes);
  return queryForm('rules', '.stack',
    h('div.fields',
      text('Login', 'user', {placeholder: 'alice@example.org'}),
      text('Sender', 'sender', {placeholder: 'alice@example.org'}),
      text('Recipients', 'recipient', {required: true, placeholder: 'One or more'})),
    h('details', {open: RARE_FIELDS.some((name) => params.has(name))}, h('summary', 'More about the message'),
      h('div.fields',
        text('Client', 'client', {placeholder: '192.0.2.7'}),
        text('Size', 'size', {placeholder: '2M'}),
        text('Listener', 'listener', {placeholder: '587'}),
        select('Comes in by', 'local', params.get('local'), [['', 'SMTP'], ['true', 'the sendmail command']]),
        h('label.field', h('span', 'Headers, one on each line'),
          h('textarea', {name: 'header', rows: 2, placeholder: 'Subject: Hello'}, params.get('header'))))),
    h('div.row', h('button.primary', {id: 'explain'}, 'Explain'), h('small', 'Nothing is sent or counted.')));
}

function verdict({recipient, verdict: name, reply, holds, known, provider}) {
  const [tone, words] = VERDICTS[name];
  const hold = ({rule, key, hold: kind}) =>
    (kind === 'frozen' ? [foreign(key), ' is frozen.'] : `The rule ${rule} holds it ${HOLDS[kind] ?? ''}.`);
  return notice(tone, ['Mail to ', foreign(recipient), ` ${words}`], joined([
    reply && foreign(reply),
    ...holds.map(hold),
    known !== null && `The recipient is ${known ? 'known' : 'a stranger'}.`,
    provider && ['Its provider is ', foreign(provider), '.'],
  ], ' '));
}

async function explanation(params) {
  const names = ['user', 'sender', 'recipient', ...RARE_FIELDS];
  const header = params.get('header')?.split('\n').map((line) => line.trim());
  const result = await get('explain', {...Object.fromEntries(names.map((name) => [name, params.get(name)])), header});
  const finding = ({rule, matches, dry_run: isDryRun, reason, usage}) => h('li.stack.tight',
    h('div.row', h('h3', rule), badge(matches ? 'good' : 'plain', matches ? 'applies' : 'does not apply'),
      isDryRun && badge('plain', 'dry run: it stops nothing')),
    reason && h('small', sentence(printable(reason))),
    usage.map((row) => usageMeter({...row, held: null}, {title: foreign(row.key)})));
  return [
    h('div.stack.tight', result.recipients.map(verdict), warnings(result.warnings),
      result.queue_full && notice('bad', 'The queue has no room', sentence(printable(result.queue_full))),
      result.dry_runs.map(({rule, would}) =>
        notice('plain', '', `The rule ${rule} would ${would} it, but is a dry run.`))),
    h('ul.divided', result.rules.map(finding)),
  ];
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function rulesPage(params) {
  return [
    heading('Rules', 'Every rule that matches a message applies, and the strictest result wins.'),
    card('What would happen to a message now?', '', explainForm(params),
         params.get('recipient') && load(() => explanation(params))),
    !isScoped() && card('The rules in force', h('small', 'They are set in the config file.'), load(ruleList)),
  ];
}
