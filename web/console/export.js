// Saves one of the API's lists as a CSV file.

import {getResponse} from './api.js';
import {openDialog, showStep} from './dialog.js';
import {h} from './dom.js';
import {size} from './format.js';
import {failure} from './load.js';
import {button, warnings} from './parts.js';

/** @type {(blob: Blob, name: string) => void} */
function save(blob, name) {
  const url = URL.createObjectURL(blob);
  h('a', {href: url, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * @param {string} target
 * @param {Object} query
 * @param {string} name Of the file.
 */
export async function exportCsv(target, query, name) {
  const dialog = openDialog();
  const progress = h('p', {role: 'status'}, 'Reading.');
  const close = () => dialog.close();
  const pages = [];
  const troubles = [];
  showStep(dialog, {title: 'Exporting…', body: progress, buttons: button('Cancel', close)});
  try {
    let after;
    do {
      const response = await getResponse(target, {...query, format: 'csv', after});
      pages.push(await response.blob());
      after = response.headers.get('Mailweir-Next');
      const trouble = response.headers.get('Mailweir-Warning');
      if (trouble) troubles.push(trouble);
      progress.textContent = `${size(pages.reduce((sum, page) => sum + page.size, 0))} so far.`;
    } while (after && dialog.open);
    if (dialog.open) save(new Blob(pages, {type: 'text/csv'}), name);
    if (troubles.length === 0) close();
    else showStep(dialog, {title: 'The file may lack some', body: warnings(troubles), buttons: button('Close', close)});
  } catch (error) {
    showStep(dialog, {title: 'Nothing was exported', body: failure(error), buttons: button('Close', close)});
  }
}
