// Numbers, sizes and times in words. Times are in the reader's zone.

import {foreign, h} from './dom.js';

/** @typedef {[letter: string, noun: string, seconds: number]} Unit */

/** @type {Unit[]} */
const UNITS = [
  ['w', 'week', 604800], ['d', 'day', 86400], ['h', 'hour', 3600], ['m', 'minute', 60], ['s', 'second', 1],
];
const CLOCK = new Intl.DateTimeFormat(undefined, {timeStyle: 'short'});
const DAY = new Intl.DateTimeFormat(undefined, {month: 'short', day: 'numeric'});
const FULL = new Intl.DateTimeFormat(undefined, {dateStyle: 'medium', timeStyle: 'long'});

/** @type {(value: number) => string} */
export const number = (value) => value.toLocaleString();

/** @type {(value: number, noun: string, plural?: string) => string} */
export const counted = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;

/** @type {(text: string) => string} */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? '' : '.');

/** @type {(time: string | number) => string} */
export const clock = (time) => CLOCK.format(new Date(time));

/** @type {(time: string) => string} */
export const fullTime = (time) => FULL.format(new Date(time));

/** @type {(time: string) => number} */
export const secondsUntil = (time) => (new Date(time).getTime() - Date.now()) / 1000;

/**
 * @param {number} bytes
 * @returns {string} As in "2.2 MB", in powers of 1024 like the config's.
 */
export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const value = bytes / 1024 ** power;
  const digits = value.toLocaleString(undefined, {maximumFractionDigits: value < 10 ? 1 : 0});
  return `${digits} ${['bytes', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/**
 * @param {number} seconds
 * @returns {string} Rounded to one unit, as in "12 minutes".
 */
export function span(seconds) {
  const [, noun, length] = UNITS.slice(1).find((unit) => seconds >= 1.5 * unit[2] || seconds === unit[2]) ?? UNITS[4];
  return counted(Math.round(seconds / length), noun);
}

/**
 * @param {string} period As the config writes it: "1h30m" or "calendar day".
 * @returns {number} Its seconds, or 0 if it has no fixed length.
 */
function periodSeconds(period) {
  const parts = [...period.matchAll(/(\d+)([wdhms])(?!s)/g)];
  const unitOf = (letter) => /** @type {Unit} */ (UNITS.find((unit) => unit[0] === letter));
  return parts.reduce((sum, [, amount, letter]) => sum + Number(amount) * unitOf(letter)[2], 0);
}

/**
 * @param {string} period
 * @returns {string} As in "an hour", "in 10 minutes" or "a calendar month".
 */
export function perPeriod(period) {
  const seconds = periodSeconds(period);
  if (seconds === 0) return `a ${period}`;
  const [, noun, length] = /** @type {Unit} */ (UNITS.find((unit) => seconds % unit[2] === 0));
  if (seconds > length) return `in ${counted(seconds / length, noun)}`;
  return noun === 'hour' ? 'an hour' : `a ${noun}`;
}

function timeElement(time, text) {
  return h('time', {datetime: time, title: fullTime(time)}, text);
}

/**
 * @param {string} time
 * @returns {HTMLElement} The time of day, after the date unless that is today.
 */
export function moment(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return timeElement(time, isToday ? clock(time) : `${DAY.format(date)}, ${clock(time)}`);
}

/**
 * @param {string} time
 * @returns {HTMLElement} As in "in 12 minutes" or "3 hours ago".
 */
export function relative(time) {
  const seconds = secondsUntil(time);
  if (Math.abs(seconds) < 2) return timeElement(time, 'just now');
  return timeElement(time, seconds > 0 ? `in ${span(seconds)}` : `${span(-seconds)} ago`);
}

/**
 * @param {string} text A sentence of the server's, whose times are in UTC.
 * @returns {HTMLElement[]} With those in the reader's zone.
 */
export function withLocalTimes(text) {
  return text.split(/(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)/)
    .map((piece, index) => (index % 2 === 1 && !isNaN(Date.parse(piece)) ? moment(piece) : foreign(piece)));
}
