// Modal dialogs, and the line that confirms a change.
// @ts-nocheck

import {fill, h} from './dom.js';
import {failure} from './load.js';
import {button, warnings} from './parts.js';
import {pageSignal, redraw} from './route.js';

/** @typedef {import('./dom.js').Content} Content */

const TOAST_MILLISECONDS = 6000;
let toastTimer;

/** @param {Content} text */
export function toast(text) {
  const element = document.getElementById('toast');
  fill(element, h('p', text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), TOAST_MILLISECONDS);
}

/**
 * Opens an empty dialog. It closes with Escape, and when the reader leaves the page.
 * @returns {HTMLDialogElement}
 */
export function openDialog() {
  const dialog = h('dialog', {'aria-labelledby': 'dialog-title', onclose: () => dialog.remove()});
  pageSignal().addEventListener('abort', () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

// A browser takes Enter on a check box for the form's main button, and a key that is held down goes on into whatever
// gets the focus. Neither is a decision.
function ignoreStrayEnter(event) {
  if (event.key === 'Enter' && (event.repeat || event.target.type === 'checkbox')) event.preventDefault();
}

/**
 * Replaces what a dialog shows. The focus goes to its first field for typing, or else to the first of its buttons: make
 * that the safe one.
 * @param {HTMLDialogElement} dialog
 * @param {{title: Content, body?: Content, buttons: Content, onsubmit?: (fields: FormData) => void}} step
 */
export function showStep(dialog, {title, body, buttons, onsubmit}) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit?.(new FormData(event.target));
  };
  const head = h('h2', {id: 'dialog-title'}, title);
  const footer = h('footer.row', buttons);
  fill(dialog, h('form.stack', {onsubmit: submit, onkeydown: ignoreStrayEnter}, head, body, footer));
  const first = dialog.querySelector('input:not([type=checkbox]), select, footer button');
  first.focus();
  first.select?.();
}

/**
 * Asks before a change, makes it, and draws the page afresh. An error or a warning stays in the dialog to be read.
 * @param {Object} change
 * @param {Content} change.title
 * @param {Content} change.body
 * @param {string} change.verb
 * @param {boolean} [change.isDanger]
 * @param {Promise<*>} [change.ready] The change cannot be confirmed until this has settled.
 * @param {(fields: FormData) => Promise<{warnings?: string[]}>} change.act
 * @param {(result: Object) => Content} [change.done] Says what has changed.
 * @param {(result: Object) => void} [change.next] In place of that, opens the next dialog.
 */
export function confirmChange({title, body, verb, isDanger, ready, act, done, next}) {
  const dialog = openDialog();
  const signal = pageSignal();
  const trouble = h('div.stack');
  const submit = h(isDanger ? 'button.primary.danger' : 'button.primary', verb);
  const close = () => dialog.close();
  const cancel = button('Cancel', close);
  if (ready) {
    submit.disabled = true;
    ready.finally(() => (submit.disabled = false));
  }

  async function onsubmit(fields) {
    submit.disabled = true;
    try {
      const result = await act(fields);
      if (next) {
        close();
        next(result);
        return;
      }
      if (result.warnings?.length > 0 && dialog.open) {
        dialog.addEventListener('close', () => signal.aborted || redraw());
        showStep(dialog, {title: done(result), body: warnings(result.warnings), buttons: button('Close', close)});
        return;
      }
      close();
      toast(done(result));
      if (!signal.aborted) redraw();
    } catch (error) {
      if (dialog.open) fill(trouble, failure(error));
      else toast(`That failed: ${error.message}.`);
      submit.disabled = false;
      if (error.status === 409) cancel.focus(); // The question has changed, so a second Enter must not answer it.
    }
  }

  showStep(dialog, {title, body: [body, trouble], buttons: [cancel, submit], onsubmit});
}
