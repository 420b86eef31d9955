"use strict";
const all = (within, selector) => [...within.querySelectorAll(selector)];
const form = document.querySelector("form");
const search = form.querySelector("[type=search]");

for (const button of all(document, ".command button")) {
  const text = button.previousElementSibling;
  button.hidden = false;
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      // A page in a frame, or served over plain HTTP, has no clipboard.
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  };
}

for (const waves of all(document, ".waves")) {
  const objects = all(waves, ".object");
  const mark = ({ target }) => {
    if (search.value) return;
    for (const other of target.open ? objects : []) other.open = other === target;
    const needed = new Set(all(waves, ".object[open] [data-needs]").map((p) => p.dataset.needs));
    for (const other of objects) other.classList.toggle("needed", needed.has(other.dataset.id));
  };
  waves.addEventListener("toggle", mark, true);
}

// The address holds what is shown: `#an-anchor`, or `#?q=text&hide=safe&sort=-verdict&at=an-anchor`.
const boxes = all(form, "[type=checkbox]");
const heads = all(document, "th[data-sort]");
const rows = all(document, "#applications tbody tr");
const texts = new Map();
let openedBySearch = [];

const state = () => new URLSearchParams(location.hash.startsWith("#?") ? location.hash.slice(2) : "");
const has = (element, wanted) => {
  if (!texts.has(element)) texts.set(element, element.textContent.replace(/\s+/g, " ").toLowerCase());
  return wanted.split(" ").every((word) => texts.get(element).includes(word));
};

// Without this, empty headings and tables would push what was found off the screen.
function hideWhatLacks(plan, wanted) {
  let isEmpty = true;
  for (const part of all(plan, ":scope > :not(summary, h1, form)").reverse()) {
    const isHeading = part.matches("h2");
    if (!part.matches(".item")) part.hidden = !has(part, wanted) && (isEmpty || !isHeading);
    isEmpty = part.matches("h2, section, details") || (isEmpty && part.hidden);
  }
}

function filter(wanted, hidden) {
  const isNamed = (plan) => plan?.dataset.names?.toLowerCase().includes(wanted);
  for (const folded of openedBySearch) folded.open = false;
  openedBySearch = wanted ? all(document, "details:not([open])").filter((one) => has(one, wanted)) : [];
  for (const folded of openedBySearch) folded.open = true;
  for (const part of all(document, ".application, .item")) {
    const isFound = !wanted || has(part, wanted) || isNamed(part.closest(".application"));
    part.hidden = !isFound || hidden.includes(part.dataset.filter);
  }
  for (const plan of rows.length ? all(document, ".application") : [document.querySelector("main")]) {
    hideWhatLacks(plan, isNamed(plan) ? "" : wanted);
  }
  for (const row of rows) {
    const plan = document.getElementById(row.dataset.plan);
    const isFound = has(row, wanted) || (!plan.hidden && !isNamed(plan));
    row.hidden = !isFound || hidden.includes(row.dataset.filter);
  }
  const counted = rows.length ? rows : all(document, ".item");
  const shown = counted.filter((one) => !one.hidden).length;
  form.querySelector("output").value = shown < counted.length ? `${shown} of ${counted.length}` : "";
}

function sort(order) {
  const column = heads.findIndex((head) => head.dataset.sort === order.replace("-", ""));
  const key = (row) => row.cells[column].dataset.order ?? row.cells[column].textContent;
  const compare = (one, other) => key(one).localeCompare(key(other), "en", { numeric: true });
  const sorted = column < 0 ? rows : [...rows].sort((a, b) => (order[0] === "-" ? compare(b, a) : compare(a, b)));
  for (const row of sorted) row.parentElement.append(row);
  heads.forEach((head, n) => (head.ariaSort = n !== column ? null : order[0] === "-" ? "descending" : "ascending"));
}

function show() {
  const now = state();
  search.value = now.get("q") ?? "";
  for (const box of boxes) box.checked = !now.getAll("hide").includes(box.value);
  filter(search.value.trim().replace(/\s+/g, " ").toLowerCase(), now.getAll("hide"));
  sort(now.get("sort") ?? "");
  const target = document.getElementById(now.get("at") ?? location.hash.slice(1));
  for (let at = target?.closest("details"); at; at = at.parentElement.closest("details")) at.open = true;
  target?.scrollIntoView();
}

function go(changes, replaces) {
  const next = state();
  for (const [name, values] of Object.entries({ at: [], ...changes })) {
    next.delete(name);
    for (const value of values.filter(Boolean)) next.append(name, value);
  }
  history[replaces ? "replaceState" : "pushState"](null, "", `#?${next}`);
  show();
}

for (const head of heads) {
  const button = Object.assign(document.createElement("button"), { textContent: head.textContent });
  const name = head.dataset.sort;
  button.onclick = () => go({ sort: [state().get("sort") === name ? `-${name}` : name] });
  head.replaceChildren(button);
}
// A link keeps the search and the filters, unless they hide what it leads to.
addEventListener("click", (event) => {
  const target = document.getElementById(event.target.closest("a[href^='#']")?.hash.slice(1));
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (!target || !isPlain || !location.hash.startsWith("#?") || target.closest("[hidden]")) return;
  event.preventDefault();
  go({ at: [target.id] });
});
form.hidden = false;
form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  const hide = boxes.filter((box) => !box.checked).map((box) => box.value);
  // A word that is being typed is one step back, and not one for each letter.
  go({ q: [search.value], hide }, target === search && state().has("q") && search.value !== "");
};
addEventListener("popstate", show);
show();
