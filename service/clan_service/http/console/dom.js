// Builds and updates elements. Strings only ever become text nodes or attribute values, never markup.

const SVG_TAGS = new Set(["svg", "path", "rect", "line", "text"]);
const HANDLERS = ["onclick", "oninput", "onsubmit", "onpointerdown", "onpointermove", "onkeydown"];
// What a person has unfolded or pointed at.
const KEPT_ATTRIBUTES = ["open", "style"];

/** `h("p.note", {id: "x"}, "text", child)`. Attributes are optional, and children that are not there are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const name of classes.filter(Boolean)) element.classList.add(name);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...rest.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

const identity = (node) => `${node.nodeName} ${node.getAttribute?.("data-key") ?? ""}`;

/** Gives `parent` the children of `wanted`, and keeps the elements that it can, with their focus and typed text. */
export function morph(parent, wanted) {
  const focused = document.activeElement;
  const spare = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    if (!spare.get(identity(node))?.push(node)) spare.set(identity(node), [node]);
  }
  const pairs = [...wanted.childNodes].map((fresh) => [spare.get(identity(fresh))?.pop(), fresh]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [old, fresh] of pairs) {
    if (old) update(old, fresh);
    if (old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
  }
  if (focused !== document.activeElement && focused?.isConnected) focused.focus({ preventScroll: true });
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (KEPT_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  if (old.nodeName !== "OUTPUT") morph(old, fresh);
}

/** Asks for the page to be loaded and drawn again. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** Asks for the page to be drawn again from what it has. */
export const redraw = () => dispatchEvent(new Event("redraw"));
