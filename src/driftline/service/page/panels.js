// Everything on the page but the figures.

const FEWEST_TO_JUDGE = 10;
const FAULTS = {
  frozen: "is frozen: it repeats one value",
  dead: "has stopped reporting",
  unit: "seems to have changed its unit",
  relation: "no longer agrees with the other inputs",
};

const kindOf = (view) => view.kind === "class" ? CLASSES : NUMBERS;
const aimText = (view, { scored }) => `of ${counted(scored, "label")}; the aim is ${figure(100 * view.level)}%`;

function showEmpty(view, isLive) {
  const row = { flow: 10.2 };
  for (const name of view.time) row[name] = "2025-01-01 08:00";
  for (const name of view.by) row[name] = "A";
  const base = isLive ? location.origin + location.pathname : "http://127.0.0.1:8000/";
  const curl = (route, body) => `curl ${base}${route} -H 'Content-Type: application/json' \\\n`
    + `  -d '${JSON.stringify(body).replaceAll("'", "\\u0027")}'`;
  setText("example-row", curl("predict", { id: "s-1", row }));
  const value = { number: 61.5, count: 3, class: "good" }[view.kind];
  setText("example-label", curl("label", { id: "s-1", value: asLabel(view, value) }));
}

function asLabel(view, value) {
  return view.targets.length > 1 ? { [view.target]: value } : value;
}

function showTargets({ target, targets }, open) {
  byId("targets").hidden = targets.length < 2;
  setItems("targets", targets, (name) => element("button", { value: name, onclick: () => open(name) }, name));
  for (const button of byId("targets").children) button.ariaPressed = button.value === target;
}

// How a model's error stands to the baseline's, in words, and the tone to say it in.
function comparison({ error, baseline }) {
  const ratio = error / baseline;
  if (error === baseline || Math.abs(ratio - 1) < 0.02) return ["about the same as", ""];
  if (ratio < 1) return [`${percent(Math.min(0.99, 1 - ratio))} smaller than`, "good"];
  return [ratio < 10 ? `${percent(ratio - 1)} larger than` : "many times", "bad"];
}

function showScores(view, series, period) {
  const { rows } = series, kind = kindOf(view), scores = kind.scorer(rows)(scoredRows(rows, period));
  const isOneClass = kind === CLASSES && scores.baseline === 0;
  const [words, tone] = comparison(scores), canJudge = scores.scored >= FEWEST_TO_JUDGE && !isOneClass;
  byId("verdict").replaceChildren(...(canJudge
    ? [`The model’s ${kind.error} is `, styled("strong", tone, words), ` the baseline’s.${kind.caveat(scores)}`]
    : [isOneClass ? "All labels are of one class, so there is nothing to tell apart yet."
      : `Too few labels in this period to judge the model: ${scores.scored}.`]));
  // Three standard errors, and no less than would matter.
  const slack = Math.max(0.03, 3 * Math.sqrt(view.level * (1 - view.level) / scores.scored));
  const isShort = canJudge && scores.coverage < view.level - slack;
  const alarms = rows.alarms.filter(([at]) => period.start <= at && at < period.stop);
  const kinds = [["outlier", "outlier"], ["change", "change"], ["input", "sensor fault"]]
    .map(([kind, noun]) => [alarms.filter(([, own]) => own === kind).length, noun])
    .filter(([count]) => count).map(([count, noun]) => counted(count, noun));
  setItems("tiles", [
    ...kind.tiles(view, series, scores, { error: canJudge ? tone : "", coverage: isShort ? "bad" : "" }),
    ["Alarms", figure(alarms.length), kinds.join(", ") || "none in this period", alarms.length ? "warn" : ""],
  ], ([name, value, note, own]) => styled("div", "card",
    styled("p", "quiet", name), styled("p", `value ${own}`, value), styled("p", "quiet", note)));
  const total = kind.totalScores(series.totals);
  setText("band-name", `${figure(100 * view.level)}% ${kind.holder}`);
  setText("baseline-name", kind.baseline);
  setText("overall", total.scored ? `Since the start, over ${counted(total.scored, "label")}, the ${kind.error} is `
    + `${figure(total.error)} against ${figure(total.baseline)}, with ${percent(total.coverage)} coverage.` : "");
  byId("predictions").ariaLabel = `Predictions and labels of ${counted(period.stop - period.start, "row")}`;
}

function showInputs({ effects, effects_on: name, faults }) {
  const moved = isKnown(name) ? `the log odds of “${name}” move` : "the prediction moves";
  setText("effects-summary", effects.length
    ? `How far ${moved} when an input rises by its usual spread.`
    : "No input has shown an effect yet.");
  setItems("effects", effects, ({ feature, slope, size }) => {
    const bar = styled("i", slope < 0 ? "lowers" : "");
    bar.style.width = `${100 * size / effects[0].size}%`;
    return element("li", {}, element("span", {}, String(feature)), element("span", {}, bar),
      styled("span", "figure", `${slope === null ? "±" : slope < 0 ? "−" : "+"}${figure(size)}`));
  }, (effect) => JSON.stringify([effect, effects[0]]));
  setItems("faults", faults.length ? faults : [null], (fault) => fault === null
    ? styled("li", "good", "✓ No input shows a fault.")
    : element("li", {}, styled("strong", "bad", String(fault.feature)), ` ${FAULTS[fault.kind] ?? fault.kind}.`));
}

// `decide` is null in a report, which has no buttons.
function showHeld(view, series, decide) {
  const count = series.held_count, rest = count - series.held.length;
  byId("held").classList.toggle("urgent", count > 0);
  setText("held-summary", count
    ? `${counted(count, "label")} too far from the prediction to be learned. Until settled, such labels still count in the scores.`
      + (rest ? ` The newest ${series.held.length} are listed.` : "")
    : "None. A label that looks like a typing error would wait here.");
  setItems("held-rows", series.held, (label) => {
    const shown = (name) => figure(label[name], label.upper - label.lower);
    const fate = label.status === "held" ? "held until the next label" : "refuted by the next label";
    return styled("li", "bar", element("div", {},
      element("p", {}, styled("strong", "warn", shown("actual")), ` where ${shown("lower")} to ${shown("upper")} was expected`),
      styled("p", "quiet", [`id ${label.id}`, label.time, fate].filter(isKnown).join(" · "))),
    decide && heldForm(view, label, decide));
  }, (label) => JSON.stringify([view.target, series.key, label]));
}

function heldForm(view, { id }, decide) {
  const value = element("input", {
    type: "number", step: view.kind === "count" ? 1 : "any", required: true, placeholder: "True value", ariaLabel: `True value of ${id}`,
  });
  const button = (name, onclick) =>
    element("button", { type: onclick ? "button" : "submit", onclick, ariaLabel: `${name} ${id}` }, name);
  const onsubmit = (event) => {
    event.preventDefault();
    decide("label", { id, value: asLabel(view, value.valueAsNumber) }, "corrected");
  };
  return element("form", { onsubmit }, value, button("Correct", null),
    button("Accept", () => decide("accept", { id, target: view.target }, "accepted")),
    button("Retract", () => decide("label", { id, value: asLabel(view, null) }, "retracted")));
}

function showFleet(view, listed, chosen, canOpen, open) {
  const kind = kindOf(view), total = kind.totalScores(view.totals), { count } = view.fleet;
  setText("fleet-summary", `${counted(count, "series", "series")}.` + (total.scored < FEWEST_TO_JUDGE ? ""
    : ` Since the start, their ${kind.error} is ${comparison(total)[0]} the baseline’s, with ${percent(total.coverage)} coverage.`));
  setItems("fleet-rows", listed.series, ({ key }) => element("tr", {},
    element("td", {}, canOpen(key) ? element("button", { onclick: () => open(key) }, key) : key),
    ...["", "", "wide", ""].map((own) => styled("td", `figure ${own}`, element("span", {})))),
  ({ key }) => JSON.stringify([key, canOpen(key)]));
  listed.series.forEach(({ key, ratio, coverage, rows, held, accuracy }, at) => {
    const [name, ...cells] = byId("fleet-rows").children[at].children;
    const last = kind === CLASSES ? percent(accuracy) : held || "–";
    const texts = [isKnown(ratio) ? ratio.toFixed(2) : "–", percent(coverage), figure(rows), last];
    cells.forEach((cell, column) => { cell.firstChild.textContent = texts[column]; });
    cells[0].firstChild.className = ratio > 1 ? "bad" : "";
    name.firstElementChild?.setAttribute("aria-current", key === chosen);
  });
  const rest = listed.matching - listed.series.length;
  setText("fleet-note", !listed.matching ? "No series matches."
    : `Below 1, the model beats the baseline.${rest ? ` Search to reach the other ${figure(rest)}.` : ""}`);
}
