// The dialog that approves a key's mail as genuine.

import {post} from './api.js';
import {countMail} from './count.js';
import {confirmChange} from './dialog.js';
import {fill, foreign, h} from './dom.js';
import {counted} from './format.js';
import {failure, loading} from './load.js';
import {warnings} from './parts.js';

/** @param {string} key */
export function approveKey(key) {
  const backlog = h('div.stack', {role: 'status'}, loading('Counting its mail…'));
  /** @type {?Object} */
  let counts = null;

  async function countBacklog() {
    counts = null;
    try {
      const {totals, bounds} = await countMail('release', {key}, () => backlog.isConnected);
      fill(backlog, h('p', `It has ${counted(totals.messages, 'message')} in the queue.`),
           warnings(totals.warnings));
      counts = bounds;
    } catch (error) {
      fill(backlog, failure(error));
    }
  }

  async function approve() {
    if (counts === null) throw new Error('its mail could not be counted, so it has not been approved');
    try {
      return await post('approvals', {key, ...counts});
    } catch (error) {
      if (error.status === 409) await countBacklog();
      throw error;
    }
  }

  confirmChange({
    title: ['Approve ', foreign(key), '?'],
    body: [h('p', 'Its waiting mail leaves without its own limits, on all nodes. It is thawed, and its counts start ' +
                  'afresh. Limits that it shares with others, such as a provider’s, still apply.'), backlog],
    verb: 'Approve',
    ready: countBacklog(),
    act: approve,
    done: ({changes: [{frozen_by: wider}]}) =>
      [foreign(key), ' is approved', wider && [', but stays frozen as part of ', foreign(wider)], '.'],
  });
}
