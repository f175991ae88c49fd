// Elements and figures. Users' text reaches the page only as text nodes, and never reaches Plotly.

const byId = (id) => document.getElementById(id);
const isKnown = (value) => value !== null && value !== undefined && !Number.isNaN(value);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(isKnown));
  return made;
}

const styled = (tag, className, ...children) => element(tag, { className }, ...children);

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// Keeps the element of each item that is unchanged, and with it the focus and what was typed.
function setItems(id, items, make, nameOf = JSON.stringify) {
  const parent = byId(id), old = new Map([...parent.children].map((child) => [child.item, child]));
  const focused = document.activeElement;
  const children = items.map((item) =>
    old.get(nameOf(item)) ?? Object.assign(make(item), { item: nameOf(item) }));
  if (children.length === parent.children.length
    && children.every((child, at) => child === parent.children[at])) return;
  parent.replaceChildren(...children);
  if (parent.contains(focused)) focused.focus({ preventScroll: true });
}

// To three digits, or to as many as show a difference of the size `beside`.
function figure(value, beside) {
  if (typeof value === "string") return value;
  if (!isKnown(value)) return "–";
  const size = Math.abs(value), digitsOf = (number) => Math.floor(Math.log10(number));
  if (size >= 1e15 || (size > 0 && size < 1e-5)) return value.toExponential(2);
  const needed = Math.max(digitsOf(size) + 1, beside > 0 ? digitsOf(size) - digitsOf(beside) + 2 : 0);
  return value.toLocaleString("en", { maximumSignificantDigits: Math.min(15, Math.max(3, needed)) });
}

const percent = (share) => isKnown(share) ? `${figure(Math.round(100 * share))}%` : "–";
const counted = (count, noun, plural = `${noun}s`) => `${figure(count)} ${count === 1 ? noun : plural}`;
const dateText = (milliseconds) => new Date(milliseconds).toISOString().slice(0, -1).replace("T", " ");
