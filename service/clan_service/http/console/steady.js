// Keeps a click from landing on something that it was not aimed at.

const HOLD_MS = 20_000;
const REACTION_MS = 700;
const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PX = 24;

let worked = { list: null, ms: 0 };
let lastClick = null;
const displacedMs = new WeakMap();

for (const name of ["pointermove", "pointerdown", "keydown", "input"]) {
  addEventListener(name, ({ target }) => {
    // A form belongs to the list from which it was opened.
    const list = target.closest("dialog") ? worked.list : target.closest("[data-list]")?.dataset.list;
    worked = { list, ms: Date.now() };
  });
}

/** A list that stands still while someone works in the element whose `data-list` is `name`. */
export class SteadyList {
  shown = [];

  constructor(name, keyOf) {
    Object.assign(this, { name, keyOf });
  }

  get isHeld() {
    return worked.list === this.name && Date.now() - worked.ms < HOLD_MS;
  }

  /** `items` in their own order or, while the list is held, each where it was, with the new ones last. */
  arrange(items) {
    const before = this.isHeld ? this.shown : [];
    this.shown = [...new Map([...before, ...items].map((item) => [this.keyOf(item), item])).values()];
    return this.shown;
  }
}

addEventListener("hashchange", () => (worked.list = null));

function controlsInView() {
  const placed = [...document.querySelectorAll("main a, main button")].map((control) => [
    control,
    control.getBoundingClientRect(),
  ]);
  return new Map(placed.filter(([, box]) => box.bottom > 0 && box.top < innerHeight));
}

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** Runs `change`, and notes each control that it has put where another was. */
export function notingMoves(change) {
  const before = [...controlsInView()];
  change();
  for (const [control, box] of controlsInView()) {
    if (before.some(([other, was]) => other !== control && overlap(box, was))) displacedMs.set(control, Date.now());
  }
}

/** Drops the second half of a double click that falls on another control, and a click on one that has only just come. */
export function guardClicks(onDisplaced) {
  function judge(event) {
    const control = event.target.closest("a, button");
    const isFromKeyboard = event.detail === 0;
    if (isFromKeyboard || !control) return;
    const [click, last] = [{ control, x: event.clientX, y: event.clientY, ms: event.timeStamp }, lastClick];
    lastClick = click;
    const isSecond =
      last && click.ms - last.ms < DOUBLE_CLICK_MS && Math.hypot(click.x - last.x, click.y - last.y) < DOUBLE_CLICK_PX;
    const isDisplaced = Date.now() - (displacedMs.get(control) ?? 0) < REACTION_MS;
    if (isDisplaced || (isSecond && control !== last.control)) {
      event.preventDefault();
      event.stopPropagation();
      if (!isSecond) onDisplaced();
    }
  }
  addEventListener("click", judge, { capture: true });
}
