// Builds nodes. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | number | false | null | undefined | ContentList} Content */
/** @typedef {{readonly [index: number]: Content, length: number}} ContentList A JSDoc type cannot list itself. */

/**
 * The element that a selector such as 'a.button' makes.
 * @template {string} S
 * @typedef {S extends `${infer Tag}.${string}` ? ElementOf<Tag>
 *   : S extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[S] : HTMLElement} ElementOf
 */

// Control characters, and those that could turn the text around them or end its isolation.
// eslint-disable-next-line no-control-regex
const UNPRINTABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const isAbsent = (value) => value === false || value === null || value === undefined;
const nodesOf = (content) => content.flat(Infinity).filter((item) => !isAbsent(item) && item !== '');

function build(create, selector, rest) {
  const [name, ...classes] = selector.split('.');
  const element = create(name);
  if (classes.length > 0) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (isAbsent(value)) continue;
    if (key.startsWith('on')) element.addEventListener(key.slice(2), value);
    else element.setAttribute(key, value === true ? '' : value);
  }
  element.append(...nodesOf(rest));
  return element;
}

/**
 * Makes an element, as in h('a.button', {href, onclick}, 'Open'). The attributes are optional.
 * @template {string} S
 * @param {S} selector A tag, and classes after dots.
 * @param {...(Object | Content)} rest
 * @returns {ElementOf<S>}
 */
export function h(selector, ...rest) {
  return build((name) => document.createElement(name), selector, rest);
}

/**
 * The same for SVG.
 * @param {string} selector
 * @param {...(Object | Content)} rest
 * @returns {SVGElement}
 */
export function svg(selector, ...rest) {
  return build((name) => document.createElementNS('http://www.w3.org/2000/svg', name), selector, rest);
}

/**
 * Replaces an element's content.
 * @param {Element} element
 * @param {...Content} content
 */
export function fill(element, ...content) {
  element.replaceChildren(...nodesOf(content));
}

/**
 * Shows each character that could hide or reorder text as U+FFFD. Tabs and line ends stay.
 * @param {string} text
 * @returns {string}
 */
export function printable(text) {
  return text.replaceAll('\r\n', '\n').replace(UNPRINTABLE, '\ufffd');
}

/**
 * Text that a sender may have chosen, isolated from the text around it.
 * @param {string} text
 * @returns {HTMLElement}
 */
export function foreign(text) {
  return h('bdi', printable(text).replace(/[\n\u2029]/g, ' '));
}

/**
 * Puts a separator between the items that are present.
 * @param {Content[]} items
 * @param {string} [separator]
 * @returns {Content[]}
 */
export function joined(items, separator = ' · ') {
  return items.filter(Boolean).flatMap((item, index) => (index > 0 ? [separator, item] : [item]));
}
