// The reader's own account: its password and its second factor.

import {post, resumeSession, session} from './api.js';
import {confirmChange} from './dialog.js';
import {h, svg} from './dom.js';
import {button, card, heading, input} from './parts.js';

const QUIET_ZONE = 4; // the light squares around a QR code

/** @type {(label: string, name: string, autocomplete: string) => HTMLElement} */
const passwordField = (label, name, autocomplete) =>
  input(label, name, '', {required: true, type: 'password', autocomplete});

const presentPassword = () => passwordField('Present password', 'password', 'current-password');

/** @type {(target: string, body: Object) => Promise<Object>} */
async function changeAccount(target, body) {
  const result = await post(target, body);
  await resumeSession();
  return result;
}

function changePassword() {
  confirmChange({
    title: 'Change your password',
    body: [presentPassword(), passwordField('New password, 12 characters or more', 'new_password', 'new-password'),
           passwordField('The new one again', 'again', 'new-password'),
           h('small', 'You are signed out everywhere else.')],
    verb: 'Change it',
    act: async (fields) => {
      if (fields.get('again') !== fields.get('new_password')) throw new Error('the two new passwords differ');
      return post('session/password', {password: fields.get('password'), new_password: fields.get('new_password')});
    },
    done: () => 'Your password is changed.',
  });
}

/** @type {(rows: string[]) => SVGElement} */
function qrCode(rows) {
  const side = rows.length + 2 * QUIET_ZONE;
  const squares = rows.flatMap((row, y) =>
    [...row].map((square, x) => (square === '1' ? `M${x + QUIET_ZONE} ${y + QUIET_ZONE}h1v1h-1z` : '')));
  return svg('svg', {viewBox: `0 0 ${side} ${side}`, width: 220, height: 220, role: 'img', 'aria-label': 'QR code',
                     'shape-rendering': 'crispEdges'},
             svg('rect', {width: side, height: side, fill: '#fff'}), svg('path', {d: squares.join(''), fill: '#000'}));
}

/** @param {Object} offer */
function confirmSecondFactor({key, qr_code: rows}) {
  confirmChange({
    title: 'Scan this with your authenticator app',
    body: [qrCode(rows), h('p', 'Or type this key: ', h('code', key)),
           input('The code that the app shows', 'code', '', {required: true, inputmode: 'numeric'})],
    verb: 'Turn it on',
    act: (fields) => changeAccount('session/totp/confirm', {code: fields.get('code')}),
    done: () => 'From now on you need a code to sign in.',
  });
}

function addSecondFactor() {
  confirmChange({
    title: 'Add a second factor',
    body: presentPassword(),
    verb: 'Go on',
    act: (fields) => post('session/totp', {password: fields.get('password')}),
    next: confirmSecondFactor,
  });
}

function removeSecondFactor() {
  confirmChange({
    title: 'Remove your second factor?',
    body: presentPassword(),
    verb: 'Remove it',
    isDanger: true,
    act: (fields) => changeAccount('session/totp/remove', {password: fields.get('password')}),
    done: () => 'Your password alone signs you in.',
  });
}

/** @returns {import('./dom.js').Content} */
export function accountPage() {
  const factor = session.totp ? button('Remove the second factor', removeSecondFactor)
                              : button('Add a second factor', addSecondFactor);
  return [
    heading('Your account', session.by_proxy && 'Single sign-on has signed you in, and asks for neither of these.'),
    h('div.columns',
      card('Password', button('Change the password', changePassword), h('p', 'A change ends your other sessions.')),
      card('Second factor', factor, h('p', session.totp
        ? 'Signing in takes a code from your authenticator app. If you lose the app, ask the postmaster.'
        : 'With a code from an app on your phone, a stolen password is not enough to sign in.'))),
  ];
}
