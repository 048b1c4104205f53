// The ward that this tab keeps to.

import { wards } from "./directory.js";
import { h, redraw } from "./dom.js";
import { isUrgent } from "./triage.js";

const WARD = "clan.ward";

export const chosenWard = () => wards().find((name) => name === sessionStorage.getItem(WARD)) ?? "";

/** What belongs to no ward is everyone's. */
export const inWard = (ward) => (item) => !ward || !item.ward || item.ward === ward;

/** No filter hides an urgent alert. */
export function ofConcern(alerts) {
  const isInWard = inWard(chosenWard());
  return alerts.filter((alert) => isInWard(alert) || isUrgent(alert));
}

export function wardFilter() {
  function oninput({ target }) {
    sessionStorage.setItem(WARD, target.value);
    redraw();
  }
  const ward = chosenWard();
  const option = (value, label) => h("option", { value, selected: value === ward, "data-key": value }, label);
  return (
    wards().length > 0 &&
    h(
      "select",
      { "aria-label": "Ward", oninput },
      option("", "All wards"),
      wards().map((name) => option(name, name)),
    )
  );
}
