// The form that a reader without a session gets, at any address.

import {signIn} from './api.js';
import {fill, h} from './dom.js';
import {failure} from './load.js';
import {input, notice} from './parts.js';

/**
 * @param {() => void} onSignedIn
 * @param {string} [note] Why the reader is here.
 * @returns {HTMLElement}
 */
export function signInPage(onSignedIn, note) {
  const trouble = h('div.stack', note && notice('plain', '', note));
  const submit = h('button.primary', 'Sign in');

  async function onsubmit(event) {
    event.preventDefault();
    const {name, password, code} = event.target.elements;
    submit.disabled = true;
    fill(trouble);
    try {
      await signIn(name.value.trim(), password.value, code.value.trim());
      onSignedIn();
    } catch (error) {
      fill(trouble, failure(error));
      submit.disabled = false;
      const wrong = error.message.includes('code') ? code : password;
      wrong.value = '';
      wrong.focus();
    }
  }

  return h('main.sign-in',
    h('div.brand', h('img', {src: 'icon.svg', alt: '', width: 28, height: 28}), 'mailweir'),
    h('form.card.stack', {onsubmit},
      h('h1', 'Sign in'),
      trouble,
      input('Name', 'name', '', {required: true, autocomplete: 'username'}),
      input('Password', 'password', '', {required: true, type: 'password', autocomplete: 'current-password'}),
      input('Code, if you have a second factor', 'code', '', {inputmode: 'numeric', autocomplete: 'one-time-code'}),
      submit),
    h('small', 'No account? The postmaster makes one with ', h('code', 'mailweir account add'), '.'));
}
