// Makes the link to a clash lead to it, even through a sign-in. No server is sent its `#C1`.

import { liveBoard } from "./live.js";

const REMEMBERED_MS = 3_600_000;

function findClash() {
  const id = location.hash.slice(1);
  if (!/^C\d+$/.test(id) || !liveBoard() || document.getElementById(id)) return;
  // The board lists only the latest settled clashes. An older one has a page of its own.
  location.replace(`/board/clashes/${id}${new URL(liveBoard().source, location).search}`);
}

addEventListener("hashchange", findClash);
findClash();

if (location.pathname === "/sign-in") {
  for (const field of document.querySelectorAll("[name=next]")) field.value += location.hash;
  for (const link of document.querySelectorAll("#github")) {
    link.href += encodeURIComponent(location.hash);
  }
  const next = new URLSearchParams(location.search).get("next");
  const until = Date.now() + REMEMBERED_MS;
  if (next && location.hash) localStorage.next = JSON.stringify([next + location.hash, until]);
}

// A link from the operator cannot know where its person was going.
document.getElementById("spend-link")?.addEventListener("submit", ({ target }) => {
  const [next, until] = JSON.parse(localStorage.next ?? "[]");
  delete localStorage.next;
  if (!location.search && until > Date.now()) target.action = `?${new URLSearchParams({ next })}`;
});
