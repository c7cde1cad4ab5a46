// Draws accepted, held and refused mail as stacked bars. The pointer and the arrow keys choose a bar to read.
// @ts-nocheck

import {fill, h, svg} from './dom.js';
import {clock, number} from './format.js';

const MINUTE = 60_000;
const HEIGHT = 150;
const FEWEST_BARS = 15;
const MOST_BARS = 72;
const STEPS = [1, 2, 5, 10, 20]; // minutes in a bar
const MOST_LABELS = 4;
const LABEL_STEPS = [5, 10, 15, 30, 60, 120, 180, 360]; // minutes between labels

const SERIES = [
  {name: 'accepted', label: 'Accepted', of: (minute) => minute.accept},
  {name: 'held', label: 'Held', of: (minute) => minute.hold},
  {name: 'refused', label: 'Refused', of: (minute) => minute.tempfail + minute.reject + minute.discard},
];

const sum = (values) => values.reduce((total, value) => total + value, 0);
const percent = (share) => `${(share * 100).toFixed(3)}%`;

// The bars go back as far as the range, or as the counts if those are younger.
function barsOf(minutes, range) {
  const times = minutes.map((minute) => Date.parse(minute.time));
  const last = times.at(-1) ?? Date.now();
  const length = Math.min(range, Math.max(FEWEST_BARS, (last - (times[0] ?? last)) / MINUTE + 1));
  const width = (STEPS.find((step) => length / step <= MOST_BARS) ?? STEPS.at(-1)) * MINUTE;
  const count = Math.ceil(length * MINUTE / width);
  const first = (Math.floor(last / width) - count + 1) * width;
  const bars = Array.from({length: count}, (_, index) => ({start: first + index * width, width, counts: [0, 0, 0]}));
  minutes.forEach((minute, index) => {
    const bar = bars[Math.floor((times[index] - first) / width)];
    if (bar) bar.counts = SERIES.map((series, place) => bar.counts[place] + series.of(minute));
  });
  return bars;
}

// A round number whose half is whole.
function ceilingOver(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 10)));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((factor) => factor * power).find((ceiling) => ceiling >= value);
}

function axes(bars, ceiling) {
  const levels = [0, 0.5, 1].map((share) => {
    const y = HEIGHT * (1 - share);
    const label = (ceiling * share).toLocaleString(undefined, {notation: 'compact'});
    return [svg('line', {x2: '100%', y1: y, y2: y}), svg('text', {x: -8, y: y + 4, 'text-anchor': 'end'}, label)];
  });
  const step = LABEL_STEPS.find((minutes) => bars.length * bars[0].width <= MOST_LABELS * minutes * MINUTE) * MINUTE;
  const times = bars.map(({start, width}, index) => {
    const isRound = (start - new Date(start).getTimezoneOffset() * MINUTE) % step < width;
    const place = {x: percent((index + 0.5) / bars.length), y: HEIGHT + 18, 'text-anchor': 'middle'};
    return isRound && svg('text', place, clock(start));
  });
  return [levels, times];
}

function stack(bar, index, bars, ceiling) {
  let y = HEIGHT;
  return bar.counts.map((count, place) => {
    const height = Math.max(1.5, HEIGHT * count / ceiling);
    return count > 0 && svg(`rect.${SERIES[place].name}`, {
      x: percent((index + 0.14) / bars.length), width: percent(0.72 / bars.length), y: (y -= height), height});
  });
}

function legendOf(counts, when) {
  const dot = (name) => svg('svg', {width: 9, height: 9}, svg(`rect.${name}`, {width: 9, height: 9, rx: 2}));
  return [SERIES.map(({name, label}, place) => h('span', dot(name), `${label} `, h('strong', number(counts[place])))),
          h('span.muted', when)];
}

/**
 * @param {Object[]} minutes As GET activity gives them.
 * @param {number} range The most minutes to show.
 * @returns {HTMLElement}
 */
export function activityChart(minutes, range) {
  const bars = barsOf(minutes, range);
  const ceiling = ceilingOver(Math.max(...bars.map((bar) => sum(bar.counts))));
  const totals = SERIES.map((_, place) => sum(bars.map((bar) => bar.counts[place])));
  const span = `since ${clock(Math.max(bars[0].start, Date.parse(minutes[0]?.time) || 0))}`;
  const legend = h('div.legend.row');
  const slots = bars.map((_, index) => svg('rect.slot', {
    x: percent(index / bars.length), width: percent(1 / bars.length), height: HEIGHT,
    onpointerenter: () => choose(index)}));
  let chosen;

  function choose(index) {
    slots[chosen]?.classList.remove('chosen');
    slots[index]?.classList.add('chosen');
    chosen = index;
    const bar = bars[index];
    fill(legend, bar ? legendOf(bar.counts, `${clock(bar.start)} to ${clock(bar.start + bar.width)}`)
                     : legendOf(totals, span));
  }

  function onkeydown(event) {
    const move = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (!move) return;
    event.preventDefault();
    legend.setAttribute('aria-live', 'polite');
    choose(Math.max(0, Math.min(bars.length - 1, (chosen ?? bars.length) + move)));
  }

  choose();
  const chart = h('div.chart', {tabindex: 0, role: 'img', 'aria-label': 'Mail over time. The arrow keys read each bar.',
                                onkeydown, onblur: () => choose(), onpointerleave: () => choose()},
    svg('svg', {width: '100%', height: HEIGHT + 22},
        axes(bars, ceiling), bars.map((bar, index) => stack(bar, index, bars, ceiling)), slots));
  return h('div.stack.tight', legend, chart);
}
