// Shows what comes from the server: a wait, then the content or what went wrong.
// @ts-nocheck

import {collect, isScoped, session} from './api.js';
import {fill, h, printable} from './dom.js';
import {sentence} from './format.js';
import {button, notice, rows, table, warnings} from './parts.js';
import {pageSignal} from './route.js';

/** @typedef {import('./dom.js').Content} Content */

const PAGE_LENGTH = 50;
const REQUESTS_UNASKED = 60; // for one page of a list; a search that needs more waits for a click

const ADVICE = {
  0: 'Check your connection, and that "mailweir web" is running.',
  400: 'Correct it, and try again.',
  403: 'Ask the postmaster if you need this.',
  409: 'Look at the mail again before you decide.',
  429: 'Wait a little, and try again.',
  503: 'On the server, "mailweir doctor" tells how to mend it.',
};

/**
 * @param {Error} error
 * @param {() => void} [retry]
 * @returns {HTMLElement}
 */
export function failure(error, retry) {
  const again = retry && ![400, 403, 409].includes(error.status) && button('Try again', retry);
  const advice = error.status === 503 && session && isScoped() ? 'Tell the postmaster if this lasts.'
                                                               : ADVICE[error.status];
  const element = notice('bad', sentence(printable(error.message)), advice, again);
  element.setAttribute('role', 'alert');
  return element;
}

/** @type {(text?: string) => HTMLElement} */
export const loading = (text = 'Loading…') => h('p.loading', {role: 'status'}, text);

/**
 * @param {(box: HTMLElement) => Promise<Content>} produce It may show its progress in the box.
 * @param {{every?: number}} [options] Seconds between refreshes, which wait while the reader is busy in the box.
 * @returns {HTMLElement}
 */
export function load(produce, {every} = {}) {
  const box = h('div.stack', loading());
  const signal = pageSignal();
  const retry = () => {
    fill(box, loading());
    run();
  };
  const run = () => produce(box).then(
    (content) => fill(box, content),
    (error) => signal.aborted || fill(box, failure(error, retry)));
  const isInUse = () => box.querySelector(':focus-visible') || document.querySelector('dialog') ||
                        (!getSelection().isCollapsed && getSelection().containsNode(box, true));
  const refresh = async () => {
    if (signal.aborted) return;
    if (!document.hidden && !isInUse()) await run();
    setTimeout(refresh, every * 1000);
  };
  run().then(() => every && setTimeout(refresh, every * 1000));
  return box;
}

/**
 * A table of one of the API's paged lists, which grows at "Show more".
 * @param {'queue' | 'history' | 'audit'} list
 * @param {Object} query
 * @param {import('./parts.js').Column[]} columns
 * @param {Content} ifEmpty
 * @param {{length?: number, onPage?: (page: Object) => void}} [options]
 * @returns {HTMLElement}
 */
export function pagedTable(list, query, columns, ifEmpty, {length = PAGE_LENGTH, onPage} = {}) {
  const element = table(columns, []);
  const body = element.tBodies[0];
  const notes = h('div.stack');
  const foot = h('div.stack');
  const signal = pageSignal();
  let next = null;

  async function readPage() {
    const goal = body.rows.length + length;
    let requests = 0;
    do {
      const page = await collect(list, query, {from: next, want: goal - body.rows.length});
      next = page.next;
      body.append(...rows(columns, page.items));
      element.hidden = body.rows.length === 0;
      fill(notes, warnings(page.warnings));
      fill(foot, loading('Searching…'));
      onPage?.(page);
    } while (next !== null && body.rows.length < goal && ++requests < REQUESTS_UNASKED);
    return body.rows.length >= goal;
  }

  async function more(event) {
    const shown = body.rows.length;
    fill(foot, loading());
    try {
      const label = (await readPage()) ? 'Show more' : 'Search further';
      fill(foot, next !== null ? h('div.row', button(label, more)) : element.hidden && ifEmpty);
      if (event && body.rows[shown]) Object.assign(body.rows[shown], {tabIndex: -1}).focus({preventScroll: true});
    } catch (error) {
      if (!signal.aborted) fill(foot, failure(error, more));
    }
  }

  element.hidden = true;
  more();
  return h('div.stack', notes, element, foot);
}
