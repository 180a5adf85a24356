// Keeps a board live, and sends forms without leaving the page. Every page works without this.

const RETRY_MS = [500, 1000, 2000, 4000];
// The server speaks every 20 s, so a stream that is silent for this long is dead.
const SILENCE_MS = 50_000;
const BURST_MS = 200;

const main = document.querySelector("main");
const liveBoard = () => main.querySelector("[data-stream]")?.dataset;

// Changes only what differs, so that focus, typed text, selections and open details all stay.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (["open", "aria-busy"].includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const kind = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;
  const ours = [...old.childNodes].filter((node) => !node.classList?.contains("refusal"));
  const spare = Map.groupBy(ours, kind);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(kind(node))?.shift();
    if (kept) patch(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // An element that is moved loses the focus, so the others are placed around the one that has it.
  const fixed = wanted.findIndex((node) => node.contains(document.activeElement));
  for (let i = fixed - 1; i >= 0; i--) {
    if (wanted[i].nextSibling !== wanted[i + 1]) wanted[i + 1].before(wanted[i]);
  }
  for (let i = fixed + 1; i < wanted.length; i++) {
    const place = i ? wanted[i - 1].nextSibling : old.firstChild;
    if (place !== wanted[i]) old.insertBefore(wanted[i], place);
  }
}

function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const headline = main.querySelector("h1").textContent;
  document.title = page.title;
  patch(main, page.querySelector("main"));
  if (main.querySelector("h1").textContent !== headline) {
    document.getElementById("news").textContent = main.querySelector("h1").textContent;
  }
}

// Refreshes run one after another, so that an older page never replaces a newer one.
let latest = Promise.resolve();
let queued = null;

function refresh() {
  queued ??= latest.then(async () => {
    queued = null;
    const signal = AbortSignal.timeout(SILENCE_MS);
    const reply = await fetch(liveBoard()?.source ?? location.href, { signal });
    // The server has a page that says why this person may no longer see this one.
    if ([401, 403].includes(reply.status)) location.reload();
    if (!reply.ok) throw new Error(reply.statusText);
    show(await reply.text());
  });
  latest = queued.catch(() => {}).then(() => new Promise((done) => setTimeout(done, BURST_MS)));
  return queued;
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
  stream.onmessage = () => {
    // A stream that speaks once and ends, as it does over a limit, has not recovered.
    if (heard++) failures = 0;
    clearTimeout(timer);
    timer = setTimeout(retry, SILENCE_MS);
    refresh().then(() => {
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

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  // A live page fetches itself, so it has no use for the page that a form leads to.
  const redirect = liveBoard() ? "manual" : "follow";
  const reply = await fetch(form.getAttribute("action"), { method: "POST", body, redirect });
  if (reply.status >= 400) {
    const { error } = await reply.json();
    return `${error.cause}. ${error.remedy}.`.replaceAll("`", "");
  }
  const leadsOn = reply.redirected && new URL(reply.url).pathname !== location.pathname;
  if (leadsOn) return void location.assign(reply.url);
  form.reset();
  form.closest("details")?.removeAttribute("open");
  if (liveBoard()) await refresh().catch(() => {});
  else show(await reply.text());
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!("inPlace" in form.dataset)) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  form.setAttribute("aria-busy", "true");
  main.querySelector(".refusal")?.remove();
  const around = ["li[id], article[id]", "section[id]", "main"].map((s) => form.closest(s)?.id);
  const problem = await send(form, event.submitter).catch(
    () => "The server did not answer. Check whether this was done, and try again if not.",
  );
  form.removeAttribute("aria-busy");
  if (problem) {
    const said = Object.assign(document.createElement("p"), { className: "refusal", role: "alert" });
    said.textContent = problem;
    if (form.isConnected) form.append(said);
    else main.querySelector("header").append(said);
    return said.scrollIntoView({ block: "nearest" });
  }
  document.getElementById("news").textContent = "Done.";
  const result = main.querySelector("[data-result]");
  if (result || !form.checkVisibility()) {
    (result ?? around.map((id) => document.getElementById(id)).find(Boolean)).focus();
  }
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  if (!("copy" in target.dataset)) return;
  const code = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = "Copied";
  } catch {
    // Only a secure page has a clipboard, and the browser can still refuse it.
    getSelection().selectAllChildren(code);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

// A browser never sends the `#C1` of a link, so it is carried through the sign-in from here.
for (const field of document.querySelectorAll("input[name=next]")) field.value += location.hash;
for (const link of document.querySelectorAll("#github")) {
  link.href += encodeURIComponent(location.hash);
}

// This makes a reload fetch the page, where it would otherwise send the form and make another key.
if (main.querySelector("[data-result]")) history.replaceState(null, "", location.href);

function findClash() {
  const id = location.hash.slice(1);
  if (!/^C\d+$/.test(id) || !liveBoard() || document.getElementById(id)) return;
  // The board lists only the latest settled clashes. An older one has a page of its own.
  location.replace(`/board/clashes/${id}${new URL(liveBoard().source, location).search}`);
}

addEventListener("hashchange", findClash);
findClash();
document.addEventListener("visibilitychange", listen);
addEventListener("online", listen);
listen();
