// Calls the HTTP API, and knows who is signed in.
// @ts-nocheck

import {pageSignal, queryString} from './route.js';

/** @type {*} The answer of GET session, or null. */
export let session = null;

/** A refusal by the server, or with the status 0 a failure to reach it. */
class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {() => boolean} */
export const canOperate = () => session.role !== 'viewer';

/** @type {() => boolean} */
export const isAdmin = () => session.role === 'admin';

/** @type {() => boolean} */
export const isScoped = () => session.domains.length > 0;

/** @type {(...segments: string[]) => string} */
export const path = (...segments) => segments.map(encodeURIComponent).join('/');

// Another tab may have signed in again, and a proxy signs in without a form. Either gives the cookie a new session.
// Returns whether that is the same person's, so that a request may be repeated.
async function takeUpNewSession() {
  const before = session;
  const response = await fetch('api/v1/session').catch(() => null);
  const now = response?.ok ? await response.json() : null;
  if (!response || now?.csrf === before.csrf) return false;
  session = now;
  if (now?.name === before.name) return true;
  dispatchEvent(new Event('session-changed'));
  return false;
}

async function request(method, target, {query = {}, body, signal}, mayRepeat = true) {
  const headers = {};
  if (body) headers['Content-Type'] = 'application/json';
  const {csrf, name: sender} = session ?? {};
  if (method !== 'GET' && session) headers['X-CSRF-Token'] = session.csrf;
  const url = `api/v1/${target}${queryString(query)}`;
  const response = await fetch(url, {method, headers, signal, body: body && JSON.stringify(body)}).catch((error) => {
    throw signal?.aborted ? error : new ApiError(0, 'the server does not answer');
  });
  if (response.ok) return response;
  const mayBeOutdated = response.status === 401 || (response.status === 403 && method !== 'GET');
  if (mayRepeat && mayBeOutdated && sender && session?.name === sender &&
      (session.csrf !== csrf || await takeUpNewSession()))
    return request(method, target, {query, body, signal}, false);
  const answer = await response.json().catch(() => ({}));
  throw new ApiError(response.status, answer.error ?? `the server answered with status ${response.status}`);
}

/**
 * Reads for the page that is shown. The request is given up when the reader leaves it.
 * @param {string} target
 * @param {import('./route.js').Query} [query]
 * @returns {Promise<Response>}
 */
export function getResponse(target, query) {
  return request('GET', target, {query, signal: pageSignal()});
}

/** @type {(target: string, query?: import('./route.js').Query) => Promise<Object>} */
export const get = async (target, query) => (await getResponse(target, query)).json();

/** @type {(target: string, body: Object) => Promise<Object>} */
export const post = async (target, body) => (await request('POST', target, {body})).json();

/** @type {(target: string, query?: import('./route.js').Query) => Promise<Object>} */
export const remove = async (target, query) => (await request('DELETE', target, {query})).json();

/**
 * For catch(): turns the errors with these statuses into null.
 * @param {...number} statuses
 * @returns {(error: Error) => null}
 */
export function nullIf(...statuses) {
  return (error) => {
    if (statuses.includes(error.status)) return null;
    throw error;
  };
}

/**
 * Takes up the session of the cookie or of the proxy, if there is one.
 * @returns {Promise<string>} Why the proxy's word has not been taken, or ''.
 */
export async function resumeSession() {
  try {
    session = await (await request('GET', 'session', {}, false)).json();
    return '';
  } catch (error) {
    if (error.status !== 401) throw error;
    session = null;
    return error.message.startsWith('the proxy') ? error.message : '';
  }
}

/**
 * @param {string} name
 * @param {string} password
 * @param {string} code Of the second factor, or ''.
 */
export async function signIn(name, password, code) {
  await request('POST', 'session', {body: {name, password, code: code || undefined}});
  await resumeSession();
  if (!session) throw new Error('the browser did not keep the cookie: allow cookies for this site, and use HTTPS');
}

/** Ends the session on the server too. */
export async function signOut() {
  await request('DELETE', 'session', {}).catch(nullIf(401));
  session = null;
}

/** @returns {Promise<Object[]>} The freezes of all pages: first those with the most mail, and then the latest. */
export async function allFreezes() {
  const freezes = [];
  let after;
  do {
    const page = await get('freezes', {after});
    freezes.push(...page.freezes);
    after = page.next;
  } while (after !== null);
  return freezes.sort((one, other) => (other.held ?? 1) - (one.held ?? 1) || other.since.localeCompare(one.since));
}

const LISTS = {
  queue: {field: 'mail', cursor: 'after'},
  history: {field: 'events', cursor: 'before'},
  audit: {field: 'entries', cursor: 'before'},
};

/**
 * Reads a list, whose pages may be short or empty, until it has enough items or has made enough requests.
 * @param {'queue' | 'history' | 'audit'} list
 * @param {Object} query
 * @param {{from?: ?string, want?: number, requests?: number}} [options]
 * @returns {Promise<{items: Object[], next: ?string, upTo?: string, paused?: boolean, warnings: string[]}>}
 */
export async function collect(list, query, {from = null, want = 50, requests = 1} = {}) {
  const {field, cursor} = LISTS[list];
  const found = {items: [], next: from};
  do {
    const limit = Math.min(want - found.items.length, 1000);
    const page = await get(list, {...query, [cursor]: found.next, limit});
    found.items.push(...page[field]);
    Object.assign(found, {next: page.next, upTo: page.up_to, paused: page.paused, warnings: page.warnings ?? []});
  } while (found.next !== null && found.items.length < want && --requests > 0);
  return found;
}
