// Keeps the reader's place while a page is drawn again: the scroll, the focus, and what they have opened or ticked.

const CONTROLS = 'a[href], button, input, select, textarea, summary, [tabindex]';

/** @type {Map<string, Map<string, *>>} */
const memories = new Map();
/** @type {Set<Promise<*>>} */
const pending = new Set();

/**
 * What is remembered of a view until the tab is closed or the view is opened anew.
 * @param {string} [view] By default the address that is shown.
 * @returns {Map<string, *>}
 */
export function memoryOf(view = location.hash) {
  if (!memories.has(view)) memories.set(view, new Map());
  return /** @type {Map<string, *>} */ (memories.get(view));
}

/**
 * Notes that a part of the page is being loaded.
 * @param {Promise<*>} work It must not be rejected.
 */
export function whileLoading(work) {
  pending.add(work);
  work.then(() => pending.delete(work));
}

/**
 * Waits until all parts are loaded, also those that others have started, or until the time is over.
 * @param {number} milliseconds
 */
export async function loaded(milliseconds) {
  const late = new Promise((resolve) => setTimeout(resolve, milliseconds, true));
  while (pending.size > 0)
    if (await Promise.race([late, Promise.all(pending).then(() => false)])) return;
}

/** @type {(control: Element) => string} */
const labelOf = (control) => `${control.tagName} ${control.getAttribute('aria-label') ?? control.textContent}`;

/** @type {(control: Element) => string} */
const rowOf = (control) => control.closest('tr, li, .notice')?.querySelector('a, strong, h3')?.textContent ?? '';

/**
 * Describes the control that has the focus.
 * @param {HTMLElement} box
 * @returns {?() => void} Gives the focus to that control's like in the box's new content. If its row has gone, the
 *     row that has taken that place gets it.
 */
export function noteFocus(box) {
  const focused = document.activeElement;
  if (!focused || !box.contains(focused)) return null;
  const controls = () => /** @type {HTMLElement[]} */ ([...box.querySelectorAll(CONTROLS)]);
  const alike = () => controls().filter((control) => labelOf(control) === labelOf(focused));
  const [row, index] = [rowOf(focused), alike().indexOf(/** @type {HTMLElement} */ (focused))];
  const indexOfAll = controls().indexOf(/** @type {HTMLElement} */ (focused));
  return () => {
    const now = alike();
    const found = (focused.id && document.getElementById(focused.id)) ||
                  now.find((control) => row && rowOf(control) === row) || now[Math.min(index, now.length - 1)] ||
                  controls()[Math.min(indexOfAll, controls().length - 1)];
    found?.focus({preventScroll: true});
  };
}

/**
 * Changes the box's content, and keeps the scroll and the focus.
 * @param {HTMLElement} box
 * @param {() => void} change
 */
export function inPlace(box, change) {
  const refocus = noteFocus(box);
  const top = scrollY;
  change();
  refocus?.();
  if (box.isConnected && scrollY !== top) scrollTo(0, top);
}
