// Shows what comes from the server: a wait, then the content or what went wrong.
// @ts-nocheck

import {collect, isScoped, session} from './api.js';
import {fill, h, printable} from './dom.js';
import {clock, sentence} from './format.js';
import {button, notice, rows, table, warnings} from './parts.js';
import {inPlace, memoryOf, whileLoading} from './place.js';
import {pageSignal} from './route.js';

/** @typedef {import('./dom.js').Content} Content */

const PAGE_LENGTH = 50;
const REQUESTS_UNASKED = 60; // for one page of a list; a search that needs more waits for a click

const ADVICE = {
  0: 'Check your connection, and that mailweir-web is running.',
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
 * @param {number} since When the content was read.
 * @param {string} why
 * @param {() => void} refresh
 * @returns {HTMLElement}
 */
export function staleNotice(since, why, refresh) {
  const element = notice('warn', '', `This is how it was at ${clock(since)}. ${why}`, button('Refresh', refresh));
  element.classList.add('stale');
  return element;
}

/**
 * @param {(box: HTMLElement) => Promise<Content>} produce It may show its progress in the box.
 * @param {{every?: number}} [options] The seconds between refreshes. They wait while a dialog is open or text is
 *     selected, and the box then says that it is stale.
 * @returns {HTMLElement}
 */
export function load(produce, {every} = {}) {
  const box = h('div.stack', loading());
  const signal = pageSignal();
  let readAt = null;
  let isReading = false;

  function markStale(why) {
    inPlace(box, () => {
      box.querySelector(':scope > .stale')?.remove();
      box.prepend(staleNotice(readAt, why, read));
    });
  }

  function retry() {
    fill(box, loading());
    read();
  }

  async function read() {
    if (isReading) return;
    isReading = true;
    try {
      const content = await produce(box);
      inPlace(box, () => fill(box, content));
      readAt = Date.now();
    } catch (error) {
      if (signal.aborted) return;
      if (readAt === null) fill(box, failure(error, retry));
      else markStale(sentence(printable(error.message)));
    } finally {
      isReading = false;
    }
  }

  function refresh() {
    const isInUse = document.querySelector('dialog') ||
                    (!getSelection().isCollapsed && getSelection().containsNode(box, true));
    const isOld = readAt !== null && Date.now() - readAt > 2500 * every;
    if (isOld && !box.querySelector(':scope > .stale')) markStale('');
    if (!document.hidden && !isInUse) read();
  }

  whileLoading(read());
  if (every) {
    const timer = setInterval(refresh, every * 1000);
    signal.addEventListener('abort', () => clearInterval(timer));
    document.addEventListener('visibilitychange', refresh, {signal});
  }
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
  const memory = memoryOf();
  const seenWarnings = [];
  let next = null;

  async function readPage() {
    const goal = Math.max(body.rows.length + length, memory.get('rows') ?? 0);
    let requests = 0;
    do {
      const page = await collect(list, query, {from: next, want: goal - body.rows.length});
      next = page.next;
      body.append(...rows(columns, page.items));
      element.hidden = body.rows.length === 0;
      seenWarnings.push(...page.warnings);
      fill(notes, warnings(seenWarnings));
      fill(foot, loading('Searching…'));
      onPage?.(page);
    } while (next !== null && body.rows.length < goal && ++requests < REQUESTS_UNASKED);
    memory.set('rows', body.rows.length);
    return body.rows.length >= goal;
  }

  async function more(event) {
    const shown = body.rows.length;
    fill(foot, loading());
    try {
      const goOn = (await readPage()) ? button('Show more', more)
        : [button('Search further', more), h('small', 'The search has not come to the end, so more may match.')];
      fill(foot, next !== null ? h('div.row', goOn) : element.hidden && ifEmpty);
      if (event && body.rows[shown]) Object.assign(body.rows[shown], {tabIndex: -1}).focus({preventScroll: true});
    } catch (error) {
      if (!signal.aborted) fill(foot, failure(error, more));
    }
  }

  element.hidden = true;
  whileLoading(more());
  return h('div.stack', notes, element, foot);
}
