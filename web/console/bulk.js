// Acts on held mail: counts it, asks, and then touches nothing but what it counted.
// @ts-nocheck

import {post} from './api.js';
import {Totals, countMail} from './count.js';
import {openDialog, showStep, toast} from './dialog.js';
import {h} from './dom.js';
import {counted, number, span} from './format.js';
import {failure} from './load.js';
import {button, notice, warnings} from './parts.js';
import {pageSignal, redraw} from './route.js';

/** @typedef {'release' | 'delete' | 'bounce' | 'hold' | 'restore' | 'purge'} Action */

/** @type {Action[]} */
export const ALL_ACTIONS = ['release', 'hold', 'bounce', 'delete'];

const MESSAGES_PER_REQUEST = 200;

const WORDS = {
  release: {verb: 'Release', doing: 'Releasing', done: 'Released', effect: 'It is sent now, whatever the limits.'},
  delete: {verb: 'Delete', doing: 'Deleting', done: 'Deleted', isDanger: true, effect: 'Nobody is told.'},
  purge: {verb: 'Destroy', doing: 'Destroying', done: 'Destroyed', isDanger: true, effect: 'This cannot be undone.'},
  restore: {verb: 'Restore', doing: 'Restoring', done: 'Restored',
            effect: 'It is held again, as manual, until somebody releases it.'},
  bounce: {verb: 'Return', doing: 'Returning', done: 'Returned', isDanger: true,
           effect: 'It is not delivered, and each sender address gets a report. Do not return spam.'},
  hold: {verb: 'Hold', doing: 'Holding', done: 'Held', effect: 'It stays until it is released, deleted or returned.'},
};

/** @type {(totals: Totals) => string} */
function undoInWords({messages, restorable, keptSeconds}) {
  if (restorable === 0) return 'This cannot be undone.';
  const rest = restorable < messages ? `, but for ${counted(messages - restorable, 'message')}` : '';
  return `It can be restored for ${span(keptSeconds)}${rest}.`;
}

class BulkAction {
  #dialog = openDialog();
  #action;
  #selectors;
  #words;
  #bounds = {}; // as_of and up_to, which keep out all mail that was not counted
  #found = new Totals();
  #done = new Totals();
  #auditId = null;
  #isPaused = false;
  #isStopped = false;
  #isUndone = false;

  constructor(action, selectors) {
    const isAll = Object.keys(selectors).every((name) => ['up_to', 'deleted'].includes(name));
    this.#action = action === 'purge' ? 'delete' : action;
    this.#selectors = {...selectors, all: isAll || undefined, purge: action === 'purge' || undefined};
    this.#words = WORDS[action];
    // Chosen mail may leave at any moment, which must not keep the rest from being acted on.
    if (selectors.id) this.#selectors.skip_gone = true;
  }

  // Without a sentence on which mail it is, nothing is asked.
  async ask(what) {
    const {verb, effect, isDanger} = this.#words;
    try {
      await this.#count();
    } catch (error) {
      return this.#end('The mail could not be counted', [failure(error), h('p', 'Nothing has been changed.')]);
    }
    const found = this.#found;
    const why = found.uncounted > 0 ? found.notes() : h('p', 'No such mail is there now. It may have just left.');
    if (found.messages === 0) return this.#end(`Nothing to ${verb.toLowerCase()}`, [why, warnings(found.warnings)]);
    if (!what) return this.#act();
    const label = `${verb} ${counted(found.messages, 'message')}`;
    showStep(this.#dialog, {
      title: `${label}?`,
      body: [h('p', what), h('p', effect, this.#words === WORDS.delete && ` ${undoInWords(found)}`), found.notes(),
             !this.#selectors.id && h('small', 'Mail that arrives later is left alone.'),
             warnings(found.warnings)],
      buttons: [this.#closer('Cancel'), h(isDanger ? 'button.primary.danger' : 'button.primary', label)],
      onsubmit: () => this.#act(),
    });
  }

  async #count() {
    const progress = h('p', {role: 'status'}, 'Nothing is changed yet.');
    showStep(this.#dialog, {title: 'Counting…', body: progress, buttons: this.#closer('Cancel')});
    ({totals: this.#found, bounds: this.#bounds} = await countMail(this.#action, this.#selectors, ({messages}) => {
      progress.textContent = `${counted(messages, 'message')} so far. Nothing is changed yet.`;
      return this.#dialog.open;
    }));
  }

  async #act() {
    const total = this.#found.messages;
    const bar = h('progress', {max: total, value: 0, 'aria-labelledby': 'dialog-title'});
    const progress = h('p', {role: 'status'}, `0 of ${number(total)}`);
    const stop = () => (this.#isStopped = true);
    // Escape stops it too, and leaves the dialog open to say how far it got.
    this.#dialog.oncancel = (event) => {
      event.preventDefault();
      stop();
    };
    showStep(this.#dialog, {title: `${this.#words.doing}…`, body: [bar, progress], buttons: button('Stop', stop)});
    const limit = this.#selectors.id?.length ?? MESSAGES_PER_REQUEST; // The server wants room for all the IDs.
    try {
      let after;
      do {
        const slice = await post(`queue/${this.#action}`,
                                 {...this.#selectors, ...this.#bounds, brief: true, after, limit});
        this.#done.add(slice);
        this.#isPaused = slice.paused;
        this.#auditId = slice.audit_id;
        after = slice.next;
        bar.value = this.#done.messages;
        progress.textContent = `${number(this.#done.messages)} of ${number(total)}`;
      } while (after !== null && !this.#isStopped && this.#dialog.open);
      this.#report();
    } catch (error) {
      this.#report(error);
    }
  }

  #report(error) {
    let rest = 'The others had left or changed since the count.';
    if (this.#action === 'bounce') rest = 'The others could not be returned, or had left or changed since the count.';
    if (this.#done.silentNodes.size > 0) rest = 'A node did not answer, so its mail is as it was.';
    if (this.#isStopped) rest = 'You stopped it, so the others are as they were.';
    if (error) rest = 'It broke off, perhaps after a few more. Look at what is left, and start again.';
    const [done, total] = [this.#done.messages, this.#found.messages];
    const isWhole = done === total;
    const waits = this.#isPaused && ['release', 'bounce'].includes(this.#action);
    const title = `${this.#words.done} ${isWhole ? '' : `${number(done)} of `}${counted(total, 'message')}`;
    if (!this.#dialog.open) toast(`${title}.`); // The reader has left the page, which stops it.
    this.#end(title, [
      error && failure(error),
      !isWhole && h('p', rest),
      this.#done.notes(),
      waits && notice('warn', '', 'Releases are paused: nothing leaves until "mailweir queue resume".'),
      warnings([...this.#found.warnings, ...this.#done.warnings]),
    ], this.#action === 'delete' && this.#done.restorable > 0 && button('Undo', () => this.#undo()));
  }

  #undo() {
    this.#isUndone = true;
    this.#dialog.close();
    new BulkAction('restore', {audit_id: this.#auditId}).ask();
  }

  #end(title, body, otherButton) {
    if (!this.#dialog.open) return;
    const signal = pageSignal();
    this.#dialog.oncancel = null;
    this.#dialog.addEventListener('close', () => signal.aborted || this.#isUndone || redraw());
    showStep(this.#dialog, {title, body, buttons: [this.#closer('Close'), otherButton]});
  }

  #closer(label) {
    return button(label, () => this.#dialog.close());
  }
}

/**
 * Opens the dialog that counts, asks and acts.
 * @param {Action} action
 * @param {Object} selectors None means all held mail. With `up_to`, it is only the mail that the page has shown.
 * @param {import('./dom.js').Content} what A sentence on which mail that is.
 */
export function actOnMail(action, selectors, what) {
  new BulkAction(action, selectors).ask(what);
}

/**
 * @param {Action[]} actions
 * @param {() => [Object, import('./dom.js').Content]} choose Gives the selectors and their sentence, at the click.
 * @param {string} [classes]
 * @returns {HTMLElement[]}
 */
export function mailButtons(actions, choose, classes = '') {
  return actions.map((action) => button(WORDS[action].verb, () => actOnMail(action, ...choose()),
                                        classes + (['delete', 'purge'].includes(action) ? '.danger' : '')));
}
