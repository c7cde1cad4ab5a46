// Counts the mail that an action would touch, and puts into words what the action leaves beside it.

import {post} from './api.js';
import {counted} from './format.js';
import {notice} from './parts.js';

/** The sum of the slices of a count or an action. */
export class Totals {
  messages = 0;
  partial = 0;
  otherRecipients = 0;
  remainders = 0;
  uncounted = 0;
  restorable = 0;
  keptSeconds = 0;
  /** @type {Set<string>} */
  silentNodes = new Set();
  /** @type {string[]} */
  warnings = [];

  /** @param {Object} slice The server's answer. */
  add(slice) {
    this.messages += slice.messages;
    this.partial += slice.partial;
    this.otherRecipients += slice.other_recipients;
    this.remainders += slice.remainders;
    this.uncounted += slice.uncounted;
    this.restorable += slice.restorable;
    this.keptSeconds ||= slice.keep_deleted;
    for (const node of slice.silent_nodes) this.silentNodes.add(node);
    this.warnings.push(...slice.warnings);
  }

  /** @returns {import('./dom.js').Content} What a question and its result must both say. */
  notes() {
    return [
      this.partial > 0 && notice('warn', `This is only a part of ${counted(this.partial, 'message')}`,
        `The mail for ${counted(this.otherRecipients, 'other recipient')} stays as it is.`),
      this.remainders > 0 && notice('warn', `This includes the rest of ${counted(this.remainders, 'message')}`,
        'It has already been released, sent or removed for other recipients, and so may be genuine.'),
      this.uncounted > 0 && notice('warn', `More mail has come: ${counted(this.uncounted, 'message')}`,
        'It was not shown, and is left alone.'),
    ];
  }
}

/**
 * Counts a slice at a time, and changes nothing.
 * @param {string} action
 * @param {Object} selectors With `up_to`, only the mail of that earlier count is counted.
 * @param {(totals: Totals) => boolean} goesOn Is asked after each slice but the last.
 * @returns {Promise<{totals: Totals, bounds: {up_to: string, as_of: string}}>} The bounds bind a request to this mail.
 */
export async function countMail(action, selectors, goesOn) {
  const totals = new Totals();
  /** @type {any} */
  let slice;
  let asOf;
  do {
    slice = await post(`queue/${action}`, {...selectors, dry_run: true, brief: true, as_of: asOf, after: slice?.next});
    asOf ??= slice.as_of;
    totals.add(slice);
  } while (slice.next !== null && goesOn(totals));
  return {totals, bounds: {up_to: slice.up_to, as_of: asOf}};
}
