// A resident's days. Printed, it is a report for a doctor.

import { alertRecord } from "./alert-list.js";
import { get, getSeldom, path } from "./api.js";
import { nameOf, zoneOf } from "./directory.js";
import { h } from "./dom.js";
import { measureCharts, measureTable, measuresOf } from "./measures.js";
import { monthPicture } from "./month.js";
import { back, csvButton, pageHeading, panel, printButton } from "./parts.js";
import { addDays, localTime, longDayName } from "./times.js";
import { dotted, link } from "./words.js";

const MONTH_DAYS = 31;
const YEAR_DAYS = 365;

/** A row for every date, so that a gap is seen as one. */
function everyDay(days, first, last) {
  const byDate = new Map(days.map((day) => [day.date, day]));
  const filled = [];
  for (let date = first; date <= last; date = addDays(date, 1))
    filled.push(byDate.get(date) ?? { date, quarter_hours: "?".repeat(96) });
  return filled;
}

export async function daysPage({ id: home, view }) {
  const { days: kept, usual } = await getSeldom(path("homes", home, "days"));
  const top = (about, ...controls) => [
    back(link("home", home), nameOf(home)),
    pageHeading([h("bdi", nameOf(home)), " · Days"], about, controls),
  ];
  if (!kept.length)
    return {
      title: "Days",
      draw: () => [top(), h("p.empty", "No days yet. They need sensors in the home; a watch alone gives none.")],
    };

  const [oldest, newest] = [kept[0].date, kept.at(-1).date];
  const last = kept.findLast(({ date }) => date <= view.until)?.date ?? newest;
  const length = view.year ? YEAR_DAYS : MONTH_DAYS;
  const first = [oldest, addDays(last, 1 - length)].sort().at(-1);
  const days = everyDay(kept, first, last);
  const measures = measuresOf(days, usual);
  // The filter takes times in UTC, so a day more is read at each end.
  const { alerts } = await get("alerts", {
    home,
    latest: true,
    from: `${addDays(first, -1)}T00:00Z`,
    until: `${addDays(last, 2)}T00:00Z`,
  });
  const dateOf = ({ start }) => localTime(start, zoneOf(home)).slice(0, 10);
  const inPeriod = alerts.filter((alert) => first <= dateOf(alert) && dateOf(alert) <= last);
  const turn = (label, query, disabled) =>
    h("button", { disabled, onclick: () => location.replace(`${link("days", home)}?${query}`) }, label);
  const draw = () => [
    top(
      dotted(`${longDayName(first)} to ${longDayName(last)}`, `times in ${zoneOf(home)}`),
      turn("Earlier", `until=${addDays(first, -1)}`, Boolean(view.year) || first === oldest),
      turn("Later", `until=${addDays(last, length)}`, Boolean(view.year) || last === newest),
      view.year ? turn("Month", "") : turn("Year", "year=1"),
      printButton(),
      csvButton("CSV", path("homes", home, "days"), { from: first, until: last }, `days ${home} ${last}.csv`),
    ),
    h(
      `div.days.${view.year ? "year" : ""}`,
      !view.year && panel("Hour by hour", monthPicture(days)),
      panel(
        "Against what is usual",
        h(
          "p.muted",
          "Each figure is the latest, and each band holds 8 in 10 of this resident's recent days. All are estimates from sensors, which also count visitors.",
        ),
        measures.length ? measureCharts(measures, days) : h("p.empty", "The first day is not over yet."),
      ),
    ),
    h(
      "div.stack",
      !view.year &&
        measures.length > 0 &&
        panel("Day by day", h("div.wide", { tabindex: 0 }, measureTable(measures, days))),
      panel(
        "Alerts and notes",
        inPeriod.length ? h("ul.lines", inPeriod.map(alertRecord)) : h("p.muted", "None are kept for this time."),
      ),
    ),
  ];
  return { title: "Days", draw };
}
