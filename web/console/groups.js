// Shows held mail in groups, the largest first, each with its buttons.
// @ts-nocheck

import {canOperate, get} from './api.js';
import {mailButtons} from './bulk.js';
import {fill, foreign, h} from './dom.js';
import {counted, moment, number} from './format.js';
import {load, loading} from './load.js';
import {subjectOf} from './mail.js';
import {button, link, table, warnings} from './parts.js';
import {inPlace, memoryOf} from './place.js';
import {here, href} from './route.js';

/** What mail can be grouped by, and the name of each. */
export const GROUPINGS = [
  ['subject', 'By subject'], ['user', 'By login'], ['client', 'By client'], ['sender', 'By sender'],
  ['recipient_domain', 'By destination'], ['hour', 'By hour'],
];

const GROUPS_PER_PAGE = 50;

// The server gives partial sums, a stretch of the queue at a time. For an operator it remembers the mail in them, as
// `upTo`, so that the buttons act on nothing else.
async function sumGroups(by, selectors, onProgress) {
  const groups = new Map();
  const troubles = [];
  let messages = 0;
  let page;
  do {
    page = await get('queue/groups', {...selectors, by, after: page?.next, remember: canOperate() || null});
    troubles.push(...page.warnings);
    for (const part of page.groups) {
      const sum = groups.get(part.group);
      messages += part.messages;
      if (!sum) {
        groups.set(part.group, part);
        continue;
      }
      for (const field of ['messages', 'recipients', 'size', 'frozen']) sum[field] += part[field];
      if (part.oldest < sum.oldest) sum.oldest = part.oldest;
    }
    if (page.next !== null) onProgress([...groups.values()], messages);
  } while (page.next !== null);
  return {groups: [...groups.values()], messages, upTo: page.up_to, troubles};
}

function nameOf(by, {value, example, messages}) {
  if (by === 'subject') return subjectOf(messages === 1 ? example : value);
  if (by === 'hour') return moment(value);
  return value ? foreign(value) : h('span.muted', by === 'sender' ? '<>' : '(none)');
}

function columnsFor(by, selectors, upTo) {
  const within = (group) => ({...selectors, group: [group.group]});
  const choose = (group) => [{...within(group), up_to: upTo}, ['The mail of the group “', nameOf(by, group), '”.']];
  const sample = ({example, value, messages}) => example && (by !== 'subject' || (messages > 1 && example !== value));
  return [
    {label: by[0].toUpperCase() + by.slice(1).replace('_', ' '), cell: (group) => [
      h('div.clamp', link(nameOf(by, group), href('queue', within(group)))),
      sample(group) && h('small.clamp', 'such as ', foreign(group.example))]},
    {label: 'Messages', kind: 'number', cell: (group) => number(group.messages)},
    {label: 'Recipients', kind: 'number', cell: (group) => number(group.recipients)},
    {label: 'Since', kind: 'number', cell: (group) => moment(group.oldest)},
    canOperate() && {label: 'Actions', kind: 'buttons', cell: (group) => h('div.row', mailButtons(
      selectors.deleted ? ['restore'] : ['release', 'delete'], () => choose(group), '.small'))},
  ].filter(Boolean);
}

function largestFirst(groups) {
  return groups.sort((one, other) => other.messages - one.messages);
}

function groupList(columns, groups) {
  const box = h('div.stack');
  const memory = memoryOf(`groups of ${here().page} ${here().params.get('key')}`);
  const show = (length, isSmallestFirst) => {
    memory.set('view', [length, isSmallestFirst]);
    const ordered = isSmallestFirst ? groups.toReversed() : groups;
    // Genuine mail among spam is in the smallest groups.
    const turn = button(isSmallestFirst ? 'Largest first' : 'Smallest first', () => show(length, !isSmallestFirst));
    turn.id = 'order';
    const more = button('Show more', () => show(length + GROUPS_PER_PAGE, isSmallestFirst));
    inPlace(box, () => fill(box,
      h('div.spread', h('small', `${counted(groups.length, 'group')}. Open one to see its messages.`),
        groups.length > 1 && turn),
      table(columns, ordered.slice(0, length)), groups.length > length && h('div.row', more)));
  };
  show(...memory.get('view') ?? [GROUPS_PER_PAGE, false]);
  return box;
}

/**
 * @param {string} by One of GROUPINGS.
 * @param {Object} selectors
 * @param {import('./dom.js').Content} ifEmpty
 * @param {(messages: number, upTo?: string) => void} [onTotal] A message can be in several groups by destination.
 * @returns {HTMLElement}
 */
export function groupTable(by, selectors, ifEmpty, onTotal) {
  const sums = columnsFor(by, selectors).slice(0, 4); // without the buttons
  return load(async (box) => {
    const {groups, messages, upTo, troubles} = await sumGroups(by, selectors, (partial, soFar) => fill(box,
      loading(`Counting: ${counted(soFar, 'message')} so far…`),
      partial.length > 0 && table(sums, largestFirst(partial).slice(0, GROUPS_PER_PAGE))));
    onTotal?.(messages, upTo);
    return [warnings(troubles),
            groups.length > 0 ? groupList(columnsFor(by, selectors, upTo), largestFirst(groups)) : ifEmpty];
  });
}
