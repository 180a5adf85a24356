// Sends a form without leaving the page, so that a refusal loses nothing that was typed.

import { liveBoard, refresh } from "./live.js";
import { main, show } from "./patch.js";

const DOUBLE_CLICK_MS = 500;
// A form keeps its `once` until it is done, so that trying again after a lost reply is safe.
const unfinished = new WeakMap();
let lastDone = {};

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  if (!unfinished.has(form)) unfinished.set(form, crypto.getRandomValues(new Uint32Array(4)));
  body.set("once", unfinished.get(form).join("-"));
  // A live page fetches itself, so it has no use for the page that a form leads to.
  const redirect = liveBoard() ? "manual" : "follow";
  const reply = await fetch(form.getAttribute("action"), { method: "POST", body, redirect });
  if (reply.status >= 400) {
    const { error } = await reply.json();
    if (error.code === "conflict" && form.elements.version) await showNewerVersion(form);
    return `${error.cause}. ${error.remedy}.`.replaceAll("`", "");
  }
  const leadsOn = reply.redirected && new URL(reply.url).pathname !== location.pathname;
  if (leadsOn) return void location.assign(reply.url);
  unfinished.delete(form);
  form.reset();
  form.closest("details")?.removeAttribute("open");
  if (liveBoard()) await refresh().catch(() => {});
  else show(await reply.text());
}

// Once the reader has been shown what changed, sending the form again is an edit of that version.
async function showNewerVersion(form) {
  await refresh().catch(() => {});
  const { version } = form.elements;
  version.value = version.latest ?? version.value;
}

// The first click's reply can come before the second click, and move another button under it.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("[data-in-place] button")) event.preventDefault();
});
document.addEventListener("input", () => (lastDone = {}));

document.addEventListener("submit", async (event) => {
  const form = event.target;
  const isRepeat = form === lastDone.form && event.timeStamp - lastDone.at < DOUBLE_CLICK_MS;
  if (isRepeat || form.hasAttribute("aria-busy")) return event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return event.preventDefault();
  if (!("inPlace" in form.dataset)) return;
  event.preventDefault();
  form.setAttribute("aria-busy", "true");
  main.querySelector(".refusal")?.remove();
  const around = ["li[id], article[id]", "section[id]", "main"].map((s) => form.closest(s)?.id);
  const problem = await send(form, event.submitter).catch(
    () => "The server did not answer. Check whether this was done, and try again if not.",
  );
  form.removeAttribute("aria-busy");
  if (problem) {
    const said = document.createElement("p");
    Object.assign(said, { className: "refusal", role: "alert", textContent: problem });
    if (form.isConnected) form.append(said);
    else main.querySelector("header").append(said);
    return said.scrollIntoView({ block: "nearest" });
  }
  lastDone = { form, at: event.timeStamp };
  document.getElementById("news").textContent = "Done.";
  const result = main.querySelector("[data-result]");
  if (result || !form.checkVisibility()) {
    (result ?? around.map((id) => document.getElementById(id)).find(Boolean)).focus();
  }
});

// This makes a reload fetch the page, where it would otherwise send the form and make another key.
if (main.querySelector("[data-result]")) history.replaceState(null, "", location.href);
