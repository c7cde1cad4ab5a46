// Gathers what the server knows of an address, a key or a message, for answer.js to put into words.
// @ts-nocheck

import {allFreezes, collect, get, nullIf, path} from './api.js';

const MOST_MAIL = 200;
const MOST_KEYS = 4;
const REQUESTS = 2; // for each list, so that the answer comes soon however long the queue is

// A text that is no key, or is another domain's, has no usage; nor has any while the milter is down.
async function usageOf(key) {
  return (await get(path('usage', key)).catch(nullIf(400, 403, 404, 503)))?.usage ?? [];
}

async function freezes() {
  return (await allFreezes().catch(nullIf(503))) ?? [];
}

// Mail can wait for a key that is not its sender's, such as its recipient's domain.
async function withKeysOf(holds, usage) {
  const keys = new Set(holds.map(({key}) => key).filter((key) => key && !usage.some((row) => row.key === key)));
  const rows = [usage, await Promise.all([...keys].slice(0, MOST_KEYS).map(usageOf))].flat(2);
  return [...new Map(rows.map((row) => [`${row.rule} ${row.metric} ${row.key}`, row])).values()];
}

const CLIENT = /^\d+(\.\d+){3}(\/\d+)?$|^[\da-f]*:[\da-f]*:[\da-f:.]*(\/\d+)?$/i;
const KEY = /^[a-z_]+:|^global$/;
const NO_LOGIN = /^[^@]*\s[^@]*$|^[\dA-F]{9,}$/; // words, or a queue ID

const isInUse = (row) => row.used > 0 || row.held > 0 || row.frozen || row.limit_from !== 'rule';
const addressSelectors = (who) => [{user: who}, {sender: who}, {recipient: who}];

// Text with a dot and no @ may be a login, a domain or a provider.
const mayBeDomain = (who) => /^([\p{L}\d]+(-+[\p{L}\d]+)*\.)+\p{L}([\p{L}\d-]*[\p{L}\d])?$/u.test(who);

function selectorsFor(who, usage) {
  if (CLIENT.test(who)) return [{client: who}];
  if (KEY.test(who)) return [{key: who}];
  if (/[@*]|^\./.test(who)) return addressSelectors(who);
  const key = usage.find((row) => row.held > 0 && !row.key.startsWith('user:'))?.key;
  return [key ? {key} : {user: who}, ...mayBeDomain(who) ? addressSelectors(`@${who}`) : []];
}

// The server has empty limits for any text. They are of use only if it can be an account.
async function limitsOf(who, usage) {
  const ofDomain = mayBeDomain(who) ? await usageOf(`@${who}`) : [];
  return [...ofDomain.length > 0 || NO_LOGIN.test(who) ? usage.filter(isInUse) : usage, ...ofDomain];
}

// Limits and history can be told while the queue is out of reach.
function heldMail(query) {
  return collect('queue', query, {want: MOST_MAIL, requests: REQUESTS}).catch((error) => {
    if (error.status !== 503) throw error;
    return {items: [], next: null, error};
  });
}

/**
 * @param {string} who An address, a login, a domain, a client, a key or a pattern.
 * @returns {Promise<import('./answer.js').Findings & {ownUsage: Object[], lists: Object[], queueError?: Error}>}
 *     `lists` has the selectors that found mail, or may find some further on.
 */
export async function findingsOn(who) {
  const usage = await usageOf(who);
  const selectors = selectorsFor(who, usage);
  const [ownUsage, frozen, history, ...pages] = await Promise.all([
    limitsOf(who, usage), freezes(), collect('history', {who}, {want: 50, requests: REQUESTS}).catch(nullIf(400)),
    ...selectors.map(heldMail),
  ]);
  const mail = [...new Map(pages.flatMap((page) => page.items).map((item) => [item.id, item])).values()];
  mail.sort((one, other) => one.id.localeCompare(other.id));
  const events = history?.items ?? [];
  const refusals = events.filter(({event}) => event === 'refused').slice(0, 1);
  return {
    mail, events, ownUsage,
    freezes: frozen,
    usage: await withKeysOf([...mail.flatMap((item) => item.holds), ...refusals], ownUsage),
    isPartial: pages.some((page) => page.next !== null),
    isPaused: pages[0].paused,
    queueError: pages.find((page) => page.error)?.error,
    lists: selectors.filter((_, index) => pages[index].items.length > 0 || pages[index].next !== null),
  };
}

/**
 * @param {Object} message A held one.
 * @returns {Promise<import('./answer.js').Findings>}
 */
export async function findingsOnMessage(message) {
  const [usage, frozen, page] = await Promise.all([
    withKeysOf(message.holds, []), freezes(), collect('queue', {id: message.id})]);
  return {mail: [message], events: [], usage, freezes: frozen, isPartial: false, isPaused: page.paused};
}
