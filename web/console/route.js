// Where the reader is. The page and its filters are in the hash, as in #/queue?state=frozen, so that any view can be
// bookmarked and the console works under any path.

/** @typedef {URLSearchParams | Object<string, *>} Query */

let visit = new AbortController();

/**
 * Leaves out empty values, and repeats a name for each item of an array.
 * @param {Query} query
 * @returns {string} With its "?", or empty.
 */
export function queryString(query) {
  const entries = query instanceof URLSearchParams ? [...query] : Object.entries(query);
  const pairs = entries.flatMap(([name, values]) => [values].flat().map((value) => [name, value ?? '']));
  const text = new URLSearchParams(pairs.filter(([, value]) => value !== '')).toString();
  return text && `?${text}`;
}

/** @type {(page: string, query?: Query) => string} */
export const href = (page, query = {}) => `#/${page}${queryString(query)}`;

/** @returns {{page: string, params: URLSearchParams}} */
export function here() {
  const [, page, query] = /** @type {RegExpMatchArray} */ (location.hash.match(/^#?\/?([^?]*)(.*)$/));
  return {page: page || 'overview', params: new URLSearchParams(query)};
}

/** Draws the page afresh. */
export function redraw() {
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/**
 * @param {string} page
 * @param {Query} [query]
 */
export function go(page, query) {
  const target = href(page, query);
  if (target === location.hash) redraw();
  else location.hash = target;
}

/** Ends the requests and timers of the page that is shown. */
export function leavePage() {
  visit.abort();
  visit = new AbortController();
}

/** @returns {AbortSignal} It is aborted when the reader leaves the page that is shown now. */
export function pageSignal() {
  return visit.signal;
}
