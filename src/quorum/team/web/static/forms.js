// Sends a form without leaving the page, so that a refusal loses nothing that was typed.

import { liveBoard, refresh } from "./live.js";
import { main, show } from "./patch.js";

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
    const said = document.createElement("p");
    Object.assign(said, { className: "refusal", role: "alert", textContent: problem });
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

// This makes a reload fetch the page, where it would otherwise send the form and make another key.
if (main.querySelector("[data-result]")) history.replaceState(null, "", location.href);
