// The first page: health, what needs a person, traffic, the fullest keys and the providers.
// @ts-nocheck

import {healthNotice} from './answer.js';
import {allFreezes, collect, get, isScoped, nullIf, session} from './api.js';
import {activityChart} from './chart.js';
import {coverageNotice} from './coverage.js';
import {foreign, h, joined, printable} from './dom.js';
import {counted, moment, number, relative, sentence, size} from './format.js';
import {load} from './load.js';
import {STATES, pausedNotice} from './mail.js';
import {badge, card, empty, heading, link, notice, tabs, warnings} from './parts.js';
import {href} from './route.js';
import {fullestKeys, usageMeter} from './usage.js';

const REFRESH = {every: 10};
const MOST_NOTICES = 3; // of one kind
const RANGES = [['60', '1 hour'], ['360', '6 hours'], ['1440', '24 hours']];
const FOR_A_PERSON = {failed: 'that could be neither delivered nor returned', manual: 'to release or delete'};
const HEALTH = {ok: 'Healthy', degraded: 'Degraded', down: 'Down'};

function frozenNotices(freezes) {
  const others = freezes.length - MOST_NOTICES;
  return [
    freezes.slice(0, MOST_NOTICES).map(({key, held}) => notice('cold', [foreign(key), ' is frozen'],
      [held !== null && `It has ${counted(held, 'held message')}. `,
       'None of its mail leaves until somebody has looked at it.'],
      link('Open the incident', href('incident', {key}), '.button.primary'))),
    others > 0 && notice('cold', `${counted(others, 'more key is', 'more keys are')} frozen`, '',
                         link('See all', href('incidents'), '.button')),
  ];
}

function stateNotice(queue, state) {
  const backlog = queue?.states[state];
  if (!backlog?.messages) return null;
  return notice(STATES[state].tone, `${counted(backlog.messages, 'message')} ${FOR_A_PERSON[state]}`,
    ['The oldest arrived ', relative(backlog.oldest.arrived), '.'], link('Review', href('queue', {state}), '.button'));
}

// A scope has no totals, so its queue is asked instead.
async function scopeNotices() {
  const states = Object.keys(FOR_A_PERSON);
  const pages = await Promise.all(states.map((state) => collect('queue', {state}, {want: 1}).catch(nullIf(503))));
  return states.map((state, index) => pages[index]?.items.length > 0 && notice(STATES[state].tone,
    `There is mail ${FOR_A_PERSON[state]}`, '', link('Review', href('queue', {state}), '.button')));
}

function attention(status, freezes, others = []) {
  const {queue} = status;
  const notices = [
    healthNotice(status),
    queue?.paused && pausedNotice(),
    frozenNotices(freezes),
    (status.full_keys ?? []).slice(0, MOST_NOTICES).map(({key, reason}) => notice('bad',
      ['Mail of ', foreign(key), ' is being refused'], sentence(printable(reason)),
      link('See its mail', href('queue', {key}), '.button'))),
    Object.keys(FOR_A_PERSON).map((state) => stateNotice(queue, state)),
    coverageNotice(status.coverage),
    others,
  ].flat(Infinity).filter(Boolean);
  const calm = isScoped() ? 'No account of yours is frozen.' : 'Nothing is frozen, and no mail waits for a decision.';
  return h('div.stack.tight', notices.length > 0 ? notices : notice('good', 'Nothing needs you now', calm));
}

function tiles({health, milter, queue}) {
  const tile = (label, value, detail, target) => h(target ? 'a.card.tile' : 'div.card.tile', {href: target},
    h('small', label), h('strong', value), h('small', detail));
  const backlog = (label, {messages, oldest}, query) =>
    tile(label, number(messages), oldest ? ['oldest ', relative(oldest.arrived)] : 'none', href('queue', query));
  return h('div.tiles',
    tile('Health', HEALTH[health], milter.since ? ['started ', relative(milter.since)] : 'the milter is down'),
    queue && [
      tile('Held in all', number(queue.messages), size(queue.size), href('queue')),
      backlog('Waiting for room', queue.states.paced, {state: 'paced'}),
      backlog('Frozen', queue.states.frozen, {state: 'frozen'}),
    ]);
}

function nodePart({name, is_self: isSelf, state, reason, health, problems}) {
  return [`Node ${name}${isSelf ? ', whose parts are below' : ''}`,
          {state: state === 'up' && health !== 'ok' ? 'degraded' : state, reason: reason || problems.join(', ')}];
}

function components(status) {
  const {shared, store, dns, feedback} = status;
  const parts = [
    ...status.nodes.length > 1 ? status.nodes.map(nodePart) : [],
    ['milter', status.milter], ['delayq', status.delayq], [`Counters in ${store?.kind}`, store],
    ...(status.relays ?? []).map((relay) => [`Relay ${relay.name}`, relay]),
    ['Shared schedule', shared?.schedule], ['Shared messages', shared?.messages],
    ...(status.sources ?? []).map((source) => [`Source ${source.name}`, source]),
    ['DNS', dns], ['Mail log', feedback],
  ];
  const item = ([name, part]) => part && h('li',
    h('div.spread', name, badge({up: 'good', degraded: 'warn', down: 'bad'}[part.state] ?? 'plain', part.state)),
    part.reason && h('small', foreign(part.reason)));
  return [h('ul.divided', parts.map(item)), status.notes.map((note) => h('small', sentence(printable(note))))];
}

function provider({provider: name, pace, last_reply, last_reply_at, ...figures}) {
  const counts = ['sent', 'deferred', 'bounced', 'throttled', 'forwarded', 'held']
    .map((what) => [what, figures[what]]).filter(([, count]) => count > 0);
  return h('li.stack.tight',
    h('div.spread', h('strong', foreign(name)),
      h('span.muted', joined(counts.map(([what, count]) => `${number(count)} ${what}`)))),
    pace.map((row) => usageMeter(row)),
    last_reply_at && h('small', 'Last refusal, ', moment(last_reply_at), ': ', foreign(last_reply)));
}

async function providers() {
  const {providers: list, warnings: troubles} = await get('providers', {lines: 5});
  return list.length > 0 ? [h('ul.divided', list.map(provider)), warnings(troubles)] : h('p.muted',
    'None to show. Providers appear here once a rule paces mail by provider, or the config has [feedback].');
}

function traffic(params) {
  const [range] = RANGES.find(([value]) => value === params.get('range')) ?? RANGES[0];
  const ranges = tabs('Time', RANGES, range, (value) => href('overview', {range: value}));
  return card('Mail', ranges, load(async () => {
    const activity = await get('activity');
    return [warnings(activity.warnings), activityChart(activity.minutes, Number(range))];
  }, REFRESH));
}

/**
 * @param {URLSearchParams} params
 * @returns {import('./dom.js').Content}
 */
export function overviewPage(params) {
  const system = h('div.stack');
  const summary = load(async () => {
    const [status, freezes, ofScope] = await Promise.all([
      get('status'), allFreezes().catch(nullIf(503)), isScoped() && scopeNotices()]);
    if (isScoped()) return attention(status, freezes ?? [], ofScope);
    system.replaceChildren(card('System', '', components(status)));
    return [attention(status, freezes ?? []), tiles(status)];
  }, REFRESH);
  const nobody = () => empty('No key has used anything', 'Keys appear here as their mail is counted.');
  const fullest = card('Nearest their limits', link('All limits', href('limits')),
                       load(async () => (await fullestKeys(6)) ?? nobody(), REFRESH));
  if (isScoped()) return [heading('Overview', `The mail of ${session.domains.join(', ')}.`), summary, fullest];
  return [
    heading('Overview'), summary, traffic(params),
    h('div.columns', fullest, h('div.stack', card('Providers', '', load(providers, REFRESH)), system)),
  ];
}
