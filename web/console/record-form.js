// The filters that the history and the audit have in common: a span of time, and one entry of the audit.

import {h} from './dom.js';
import {input, link, queryForm} from './parts.js';
import {href} from './route.js';

/** @type {[name: string, label: string, extraSeconds: number][]} A minute that ends a span is part of it. */
const TIMES = [['since', 'From', 0], ['until', 'Until', 59]];

/**
 * @param {URLSearchParams} params Their times are in the reader's zone.
 * @param {string[]} names Of the page's own filters.
 * @returns {Object} The query for the API.
 */
export function recordFilters(params, names) {
  const query = Object.fromEntries([...names, 'audit_id'].map((name) => [name, params.get(name)]));
  for (const [name, , extraSeconds] of TIMES) {
    const time = Date.parse(params.get(name) ?? '');
    query[name] = isNaN(time) ? params.get(name) : new Date(time + 1000 * extraSeconds).toISOString();
  }
  return Object.fromEntries(Object.entries(query).filter(([, value]) => value));
}

/**
 * @param {string} page
 * @param {URLSearchParams} params
 * @param {HTMLElement[]} fields The page's own.
 * @returns {HTMLElement}
 */
export function recordForm(page, params, fields) {
  const auditId = params.get('audit_id');
  return queryForm(page, '.card.stack',
    h('div.fields', fields,
      TIMES.map(([name, label]) => input(label, name, params.get(name), {type: 'datetime-local'}))),
    h('div.row', h('button.primary', {id: 'filter'}, 'Filter'),
      [...params.values()].some(Boolean) && link('Clear', href(page), '.button'),
      auditId && h('label.check', h('input', {type: 'checkbox', name: 'audit_id', value: auditId, checked: true}),
                   'Only of the chosen command')));
}
