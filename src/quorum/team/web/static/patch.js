// Brings the open page up to date with a newer copy of it.

export const main = document.querySelector("main");

const isChanged = (field) =>
  ["radio", "checkbox"].includes(field.type)
    ? field.checked !== field.defaultChecked
    : field.value !== field.defaultValue;

// Tells whether a form holds something of the reader's: words, a choice, the caret or a refusal.
function isInUse(form) {
  const fields = [...form.querySelectorAll("input, textarea")];
  const hasCaret = fields.includes(document.activeElement) && !form.ariaBusy;
  return hasCaret || fields.some(isChanged) || !!form.querySelector(".refusal");
}

const formsInUse = (node) =>
  [...main.querySelectorAll("[data-in-place]")].filter((f) => node.contains(f) && isInUse(f));

// Of a node that the newer page lacks, this keeps only the items whose forms are in use.
function keepWhatIsInUse(node) {
  const forms = formsInUse(node);
  if (!forms.length) return void node.remove();
  for (const item of node.querySelectorAll("li[id], article[id]")) {
    if (!formsInUse(item).length) item.remove();
  }
  for (const form of forms.filter((form) => !form.querySelector(".outdated"))) {
    const item = form.closest("li, article");
    const button = Object.assign(document.createElement("button"), { type: "button" });
    Object.assign(button, { className: "small", textContent: "Discard" });
    button.onclick = () => (node.contains(item) ? item : node).remove();
    const notice = Object.assign(document.createElement("p"), { className: "outdated" });
    notice.append("The page has moved on. This is kept for what you entered. ", button);
    form.append(notice);
  }
  return node;
}

// Changes only what differs, so that focus, typed text, selections and open details all stay.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // An update can come between the two halves of a double click, which must send one form.
  if (old.name === "once") return;
  if (old.name === "version") {
    // An edit goes on naming the version that it was begun on.
    old.latest = fresh.value;
    if ([...old.form.querySelectorAll("input, textarea")].some(isChanged)) return;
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
  for (const node of [...spare.values()].flat()) {
    if (keepWhatIsInUse(node)) wanted.splice(ours.indexOf(node), 0, node);
  }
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

export function update(old, fresh, title) {
  const headline = main.querySelector("h1").textContent;
  document.title = title;
  patch(old, fresh);
  if (main.querySelector("h1").textContent !== headline) {
    document.getElementById("news").textContent = main.querySelector("h1").textContent;
  }
}

export function show(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  update(main, page.querySelector("main"), page.title);
}
