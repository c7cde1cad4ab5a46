// Starts the console: signs in, draws the frame, and shows the page that the hash names.
// @ts-nocheck

import {isScoped, resumeSession, session, signOut} from './api.js';
import {toast} from './dialog.js';
import {fill, h, svg} from './dom.js';
import {sentence} from './format.js';
import {failure, staleNotice} from './load.js';
import {accountPage} from './page-account.js';
import {auditPage} from './page-audit.js';
import {historyPage} from './page-history.js';
import {incidentPage} from './page-incident.js';
import {incidentsPage} from './page-incidents.js';
import {limitsPage} from './page-limits.js';
import {messagePage} from './page-message.js';
import {overviewPage} from './page-overview.js';
import {queuePage} from './page-queue.js';
import {reportPage} from './page-report.js';
import {rulesPage} from './page-rules.js';
import {searchPage} from './page-search.js';
import {signInPage} from './page-sign-in.js';
import {button, heading, link, queryForm} from './parts.js';
import {inPlace, loaded, memoryOf} from './place.js';
import {here, href, leavePage, pageSignal, redraw} from './route.js';

// A page with an icon is in the menu. The others are `under` one that is. A live page refreshes itself.
const PAGES = new Map(Object.entries({
  overview: {title: 'Overview', draw: overviewPage, isLive: true, icon: 'M4 16v-5M8 16V4M12 16V8M16 16v-3'},
  queue: {title: 'Queue', draw: queuePage, icon: 'M3 5h14v10H3zM3 6l7 5 7-5'},
  incidents: {title: 'Incidents', draw: incidentsPage, isLive: true,
              icon: 'M10 3l7.5 13.5h-15zM10 8.5v3M10 14v.01'},
  limits: {title: 'Limits', draw: limitsPage, icon: 'M4 15.5a7.5 7.5 0 1 1 12 0M10 11.5l3-4'},
  rules: {title: 'Rules', draw: rulesPage, icon: 'M8 5h9M8 10h9M8 15h9M3.5 5h1M3.5 10h1M3.5 15h1'},
  report: {title: 'Report', draw: reportPage, icon: 'M5 3h10v14H5zM8 7h4M8 10h4M8 13h2'},
  history: {title: 'History', draw: historyPage, icon: 'M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14M10 6.5V10l2.5 1.5'},
  audit: {title: 'Audit', draw: auditPage, icon: 'M10 3l6 2v5c0 3.5-3 6-6 7-3-1-6-3.5-6-7V5zM7.5 10l2 2 3-4'},
  search: {title: 'Search', draw: searchPage, isLive: true},
  account: {title: 'Your account', draw: accountPage, isLive: true},
  message: {title: 'Message', draw: messagePage, under: 'queue'},
  incident: {title: 'Incident', draw: incidentPage, under: 'incidents'},
}));

const NO_PAGE = {
  title: 'No such page',
  draw: () => heading('No such page', ['Check the address, or go to the ', link('overview', href('overview')), '.']),
};

const app = document.getElementById('app');
const STALE_MILLISECONDS = 60_000;
const SWAP_MILLISECONDS = 3000;
let shown = null; // the address, and what the page is about

function menu() {
  const item = ([name, {title, icon}]) => icon && h('a', {href: href(name), 'data-page': name},
    svg('svg.icon', {viewBox: '0 0 20 20', width: 19, height: 19, 'aria-hidden': 'true'}, svg('path', {d: icon})),
    title);
  return h('nav', {'aria-label': 'Pages'}, [...PAGES].map(item),
           h('small', session.host, h('br'), `mailweir ${session.version}`));
}

function account() {
  const leave = () => signOut().then(() => {
    history.replaceState(null, '', href('overview'));
    start();
  }, (error) => toast(`You are still signed in: ${error.message}.`));
  const rights = isScoped() ? `${session.role} of ${session.domains.join(', ')}` : session.role;
  return h('div.account', h('p', link(session.name, href('account')), h('small.clamp', {title: rights}, rights)),
           !session.by_proxy && button('Sign out', leave, '.small'));
}

function frame() {
  const search = queryForm('search', '.search', h('input', {
    id: 'search', name: 'q', type: 'search', required: true, autocomplete: 'off', autocapitalize: 'none',
    spellcheck: 'false', placeholder: 'Late mail? Enter an address or ID',
    'aria-label': 'Search for an address or a queue ID', 'aria-keyshortcuts': '/'}));
  search.setAttribute('role', 'search');
  return h('div.shell',
           button('Skip to the page', () => app.querySelector('h1').focus(), '.skip'),
           link([h('img', {src: 'icon.svg', alt: '', width: 28, height: 28}), 'mailweir'], href('overview'), '.brand'),
           search, account(), menu(), h('main'));
}

// A page that is drawn again keeps its old content until the new has been loaded, so that nothing jumps.
async function swapWhenLoaded(main, content, signal) {
  main.ariaBusy = 'true';
  await loaded(SWAP_MILLISECONDS);
  if (signal.aborted) return;
  // Less content must not pull the page up from under the reader.
  main.style.minHeight = `${Math.min(main.offsetHeight, scrollY + innerHeight - main.offsetTop)}px`;
  inPlace(main, () => fill(main, content));
  main.ariaBusy = null;
}

async function showAnew(main, content, signal) {
  const top = memoryOf().get('scroll');
  main.ariaBusy = main.style.minHeight = null;
  fill(main, content);
  scrollTo(0, 0);
  main.querySelector('h1').focus({preventScroll: true});
  if (!top) return;
  await loaded(SWAP_MILLISECONDS);
  if (!signal.aborted) scrollTo(0, top);
}

function markWhenStale(main, signal) {
  const drawn = Date.now();
  const mark = () => main.querySelector('.heading')?.after(staleNotice(drawn, '', redraw));
  const timer = setTimeout(mark, STALE_MILLISECONDS);
  signal.addEventListener('abort', () => clearTimeout(timer));
}

function showPage() {
  if (!session) return;
  leavePage();
  const {page, params} = here();
  const {title, draw, under, isLive} = PAGES.get(page) ?? NO_PAGE;
  const main = app.querySelector('main');
  if (shown) memoryOf(shown.hash).set('scroll', scrollY);
  // Only Back and Forward lead to an entry that has been shown before.
  if (!history.state?.wasShown) memoryOf().clear();
  history.replaceState({wasShown: true}, '');
  document.title = `${title} · mailweir`;
  for (const item of app.querySelectorAll('[data-page]'))
    item.ariaCurrent = item.dataset.page === (under ?? page) ? 'page' : null;
  document.getElementById('search').value = page === 'search' ? params.get('q') ?? '' : '';

  const subject = `${page} ${params.get({search: 'q', message: 'id', incident: 'key'}[page])}`;
  const show = subject === shown?.subject ? swapWhenLoaded : showAnew;
  shown = {hash: location.hash, subject};
  show(main, [draw(params)], pageSignal());
  if (!isLive) markWhenStale(main, pageSignal());
}

function start(note) {
  leavePage();
  shown = null;
  if (session) {
    fill(app, frame());
    showPage();
  } else {
    document.title = 'Sign in · mailweir';
    fill(app, signInPage(() => start(), note));
    app.querySelector('input').focus();
  }
}

function boot() {
  resumeSession().then((why) => start(why && sentence(why)),
                       (error) => fill(app, h('main.sign-in', failure(error, boot))));
}

addEventListener('hashchange', showPage);
addEventListener('session-changed', () => {
  start('You have been signed out. Sign in again to go on where you were.');
  if (session) toast(`Another tab has signed in as ${session.name}. Nothing has been changed.`);
});
addEventListener('keydown', (event) => {
  if (event.key !== '/' || !session || event.target.closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  const search = document.getElementById('search');
  search.focus();
  search.select();
});
history.scrollRestoration = 'manual';
boot();
