// Keeps a board's page live: the server's stream sends its new content, or says to fetch it again.

import { main, show, update } from "./patch.js";

const RETRY_MS = [500, 1000, 2000, 4000];
// The server speaks every 20 s, so a stream that is silent for this long is dead.
const SILENCE_MS = 50_000;
const BURST_MS = 200;

export const liveBoard = () => main.querySelector("[data-stream]")?.dataset;

// Refreshes run one after another, so that an older page never replaces a newer one.
let latest = Promise.resolve();
let queued = null;

export function refresh() {
  queued ??= latest.then(async () => {
    queued = null;
    const signal = AbortSignal.timeout(SILENCE_MS);
    const reply = await fetch(liveBoard()?.source ?? location.href, { signal });
    // The server has a page that says why this person may no longer see this one.
    if ([401, 403, 404].includes(reply.status)) location.reload();
    if (!reply.ok) throw new Error(reply.statusText);
    show(await reply.text());
  });
  latest = queued.catch(() => {}).then(() => new Promise((done) => setTimeout(done, BURST_MS)));
  return queued;
}

async function hear(news, isFirst) {
  if (!news?.html) return refresh();
  const live = document.getElementById("live");
  // A form's own refresh can overtake a message. A stream's first may follow a restored backup.
  if (news.event < live.dataset.event && !isFirst) return;
  const fresh = live.cloneNode();
  fresh.dataset.event = news.event;
  fresh.innerHTML = news.html;
  update(live, fresh, `${news.title} · Code Quorum`);
}

let stream, timer;
let failures = 0;

function tell(state, words) {
  const status = document.getElementById("connection");
  status.className = state;
  if (status.textContent !== words) status.textContent = words;
}

function listen() {
  stream?.close();
  clearTimeout(timer);
  // A browser opens only six connections to a server, so a hidden tab gives up its own.
  if (document.hidden || !liveBoard()) return;
  const address = liveBoard().stream;
  stream = new EventSource(address);
  timer = setTimeout(retry, SILENCE_MS);
  let heard = 0;
  stream.onmessage = ({ data }) => {
    // A stream that speaks once and ends, as it does over a limit, has not recovered.
    if (heard++) failures = 0;
    clearTimeout(timer);
    timer = setTimeout(retry, SILENCE_MS);
    hear(JSON.parse(data), heard === 1).then(() => {
      if (stream.readyState === EventSource.OPEN) tell("good", "Live");
      if (liveBoard()?.stream !== address) listen();
    }, retry);
  };
  // The browser's own reconnection gives up for good after one 502.
  stream.onerror = () => {
    retry();
    refresh().catch(() => {});
  };
}

function retry() {
  stream.close();
  clearTimeout(timer);
  tell("held", "Reconnecting…");
  timer = setTimeout(listen, RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)]);
}

document.addEventListener("visibilitychange", listen);
addEventListener("online", listen);
listen();
