// The parts that pages are made of.
// @ts-nocheck

import {h, svg} from './dom.js';
import {sentence, withLocalTimes} from './format.js';
import {go} from './route.js';

/** @typedef {import('./dom.js').Content} Content */
/** @typedef {'good' | 'warn' | 'bad' | 'cold' | 'plain'} Tone */
/** @typedef {{label: string, cell: (item: Object) => Content, kind?: string}} Column Its kind is a class. */

/** @type {(title: Content, lead?: Content, ...actions: Content[]) => HTMLElement} */
export const heading = (title, lead, ...actions) =>
  h('header.heading.spread', h('div', h('h1', {tabindex: -1}, title), lead && h('p', lead)), h('div.row', actions));

/** @type {(title: Content, aside: Content, ...content: Content[]) => HTMLElement} */
export const card = (title, aside, ...content) =>
  h('section.card.stack', h('div.spread', h('h2', title), aside), content);

/** @type {(tone: Tone, title: Content, text?: Content, ...actions: Content[]) => HTMLElement} */
export const notice = (tone, title, text, ...actions) =>
  h(`div.notice.spread.${tone}`, h('div', title && h('strong', title), text && h('p', text)), h('div.row', actions));

/** @type {(texts?: string[]) => HTMLElement[]} */
export const warnings = (texts = []) =>
  [...new Set(texts)].map((text) => notice('warn', '', withLocalTimes(sentence(text))));

/** @type {(title: Content, advice: Content) => HTMLElement} */
export const empty = (title, advice) => h('p.empty', h('strong', title), advice);

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

/** @type {(label: Content, onclick: (event: Event) => void, classes?: string) => HTMLElement} */
export const button = (label, onclick, classes = '') => h(`button${classes}`, {type: 'button', onclick}, label);

/** @type {(label: Content, target: string, classes?: string) => HTMLElement} */
export const link = (label, target, classes = '') => h(`a${classes}`, {href: target}, label);

/** @type {(pairs: [string, Content][]) => HTMLElement} Pairs without a value are left out. */
export const facts = (pairs) =>
  h('dl.facts', pairs.filter(([, value]) => value).map(([name, value]) => [h('dt', name), h('dd', value)]));

/** @type {(share: number, tone: Tone) => SVGElement} */
export const meter = (share, tone) =>
  svg(`svg.meter.${tone}`, {width: '100%', height: 6, 'aria-hidden': 'true'},
      svg('rect', {width: `${Math.min(share, 1) * 100}%`, height: 6, rx: 3}));

/**
 * Links of which one is the view that is shown.
 * @param {string} label
 * @param {[string, string][]} choices Each a value and its text.
 * @param {string} chosen
 * @param {(value: string) => string} targetOf
 * @returns {HTMLElement}
 */
export function tabs(label, choices, chosen, targetOf) {
  return h('nav.tabs', {'aria-label': label}, choices.map(([value, text]) =>
    h('a', {id: `tab-${value}`, href: targetOf(value), 'aria-current': value === chosen && 'true'}, text)));
}

/**
 * @param {Column[]} columns
 * @param {Object[]} items
 * @returns {HTMLElement[]}
 */
export function rows(columns, items) {
  return items.map((item) =>
    h('tr', columns.map(({label, cell, kind}) => h('td', {class: kind, 'data-label': label}, cell(item)))));
}

/**
 * @param {Column[]} columns
 * @param {Object[]} items
 * @returns {HTMLTableElement}
 */
export function table(columns, items) {
  const head = ({label, kind}) =>
    h('th', {class: kind, scope: 'col'}, ['tick', 'buttons'].includes(kind) ? h('span.unseen', label) : label);
  return h('table', h('thead', h('tr', columns.map(head))), h('tbody', rows(columns, items)));
}

/**
 * A labelled text input.
 * @param {string} label
 * @param {string} name
 * @param {?string} value
 * @param {Object} [attributes]
 * @returns {HTMLElement}
 */
export function input(label, name, value, attributes = {}) {
  const verbatim = {autocomplete: 'off', autocapitalize: 'none', spellcheck: 'false'};
  return h('label.field', h('span', label), h('input', {id: `field-${name}`, name, value, ...verbatim, ...attributes}));
}

/**
 * A labelled choice.
 * @param {string} label
 * @param {string} name
 * @param {?string} chosen
 * @param {[string, string][]} choices Each a value and its text.
 * @returns {HTMLElement}
 */
export function select(label, name, chosen, choices) {
  const options = choices.map(([value, text]) => h('option', {value, selected: value === chosen}, text));
  return h('label.field', h('span', label), h('select', {id: `field-${name}`, name}, options));
}

/** @type {(form: HTMLFormElement) => URLSearchParams} */
export const typedIn = (form) =>
  new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, value.trim()]));

/**
 * A form that puts its fields into a page's URL.
 * @param {string} page
 * @param {string} classes
 * @param {...Content} content
 * @returns {HTMLElement}
 */
export function queryForm(page, classes, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(page, typedIn(event.target));
  };
  return h(`form${classes}`, {onsubmit}, content);
}
