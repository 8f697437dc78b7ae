// The control for a month, or a range of dates.

import { timeOf } from "./address.js";
import { byId, html } from "./dom.js";
import { MONTHS } from "./words.js";

const form = byId("time");
const { month, since, until } = form.elements;
const RANGE = "dates";

month.append(
  html("option", { value: "" }, "Any time"),
  ...MONTHS.map((name, at) => html("option", { value: at + 1 }, name)),
  html("option", { value: RANGE }, "Between dates…"),
);

export function showTime(view) {
  const time = timeOf(view);
  month.value = time.month ?? (time.since || time.until ? RANGE : "");
  [since.value, until.value] = [time.since ?? "", time.until ?? ""];
  byId("dates").hidden = month.value !== RANGE;
}

export function onTime(handle) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    const isRange = month.value === RANGE;
    byId("dates").hidden = !isRange;
    const time = { month: !isRange && month.value, since: isRange && since.value, until: isRange && until.value };
    handle(time, target === month);
  });
}
