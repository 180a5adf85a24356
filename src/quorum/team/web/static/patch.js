// Brings the open page up to date with a newer copy of it.

export const main = document.querySelector("main");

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

export function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const headline = main.querySelector("h1").textContent;
  document.title = page.title;
  patch(main, page.querySelector("main"));
  if (main.querySelector("h1").textContent !== headline) {
    document.getElementById("news").textContent = main.querySelector("h1").textContent;
  }
}
