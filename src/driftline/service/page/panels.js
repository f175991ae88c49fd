// Everything on the page but the figures.

const FEWEST_TO_JUDGE = 10;
const FAULTS = {
  frozen: "is frozen: it repeats one value",
  dead: "has stopped reporting",
  unit: "seems to have changed its unit",
  relation: "no longer agrees with the other inputs",
};

function showEmpty(view, isLive) {
  const row = { flow: 10.2 };
  for (const name of view.time) row[name] = "2025-01-01 08:00";
  for (const name of view.by) row[name] = "A";
  const base = isLive ? location.origin + location.pathname : "http://127.0.0.1:8000/";
  const curl = (route, body) => `curl ${base}${route} -H 'Content-Type: application/json' \\\n`
    + `  -d '${JSON.stringify(body).replaceAll("'", "\\u0027")}'`;
  setText("example-row", curl("predict", { id: "s-1", row }));
  setText("example-label", curl("label", { id: "s-1", value: 61.5 }));
}

// How a model's error stands to the baseline's, in words, and the tone to say it in.
function comparison({ error, baseline }) {
  const ratio = error / baseline;
  if (error === baseline || Math.abs(ratio - 1) < 0.02) return ["about the same as", ""];
  if (ratio < 1) return [`${percent(Math.min(0.99, 1 - ratio))} smaller than`, "good"];
  return [ratio < 10 ? `${percent(ratio - 1)} larger than` : "many times", "bad"];
}

const totalScores = (totals) => ({ ...totals, error: totals.rmse, baseline: totals.baseline.rmse });

function showScores(view, series, period) {
  const { rows } = series, scores = scoresOf(rows, scoredRows(rows, period));
  const [words, tone] = comparison(scores), canJudge = scores.scored >= FEWEST_TO_JUDGE;
  byId("verdict").replaceChildren(...(canJudge
    ? ["The model’s error is ", styled("strong", tone, words), " the baseline’s."]
    : [`Too few labels in this period to judge the model: ${scores.scored}.`]));
  // Three standard errors, and no less than would matter.
  const slack = Math.max(0.03, 3 * Math.sqrt(view.level * (1 - view.level) / scores.scored));
  const isShort = canJudge && scores.coverage < view.level - slack;
  const alarms = rows.alarms.filter(([at]) => period.start <= at && at < period.stop);
  const kinds = [["outlier", "outlier"], ["change", "change"], ["input", "sensor fault"]]
    .map(([kind, noun]) => [alarms.filter(([, own]) => own === kind).length, noun])
    .filter(([count]) => count).map(([count, noun]) => counted(count, noun));
  const last = rows.x.length - 1, width = rows.upper[last] - rows.lower[last];
  const latest = (name) => figure(rows[name][last], width);
  setItems("tiles", [
    ["Latest prediction", latest("mean"), `likely ${latest("lower")} to ${latest("upper")}`, ""],
    ["Typical error (RMSE)", figure(scores.error), `the baseline’s is ${figure(scores.baseline)}`, canJudge ? tone : ""],
    ["Within the interval", percent(scores.coverage),
      `of ${counted(scores.scored, "label")}; the aim is ${figure(100 * view.level)}%`, isShort ? "bad" : ""],
    ["Alarms", figure(alarms.length), kinds.join(", ") || "none in this period", alarms.length ? "warn" : ""],
  ], ([name, value, note, own]) => styled("div", "card",
    styled("p", "quiet", name), styled("p", `value ${own}`, value), styled("p", "quiet", note)));
  const total = totalScores(series.totals);
  setText("band-name", `${figure(100 * view.level)}% interval`);
  setText("baseline-name", "Baseline: repeat the last known value");
  setText("overall", total.scored ? `Since the start, over ${counted(total.scored, "label")}: an error of `
    + `${figure(total.error)} against ${figure(total.baseline)}, and ${percent(total.coverage)} coverage.` : "");
  byId("predictions").ariaLabel = `Predictions and labels of ${counted(period.stop - period.start, "row")}`;
}

function showInputs({ effects, faults }) {
  setText("effects-summary", effects.length
    ? "How far the prediction moves when an input rises by its usual spread."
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
function showHeld(series, decide) {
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
    decide && heldForm(label, decide));
  }, (label) => JSON.stringify([series.key, label]));
}

function heldForm({ id }, decide) {
  const value = element("input", {
    type: "number", step: "any", required: true, placeholder: "True value", ariaLabel: `True value of ${id}`,
  });
  const button = (name, onclick) =>
    element("button", { type: onclick ? "button" : "submit", onclick, ariaLabel: `${name} ${id}` }, name);
  const onsubmit = (event) => {
    event.preventDefault();
    decide("label", { id, value: value.valueAsNumber }, "corrected");
  };
  return element("form", { onsubmit }, value, button("Correct", null),
    button("Accept", () => decide("accept", { id }, "accepted")),
    button("Retract", () => decide("label", { id, value: null }, "retracted")));
}

function showFleet(view, listed, chosen, canOpen, open) {
  const total = totalScores(view.totals), { count } = view.fleet;
  setText("fleet-summary", `${counted(count, "series", "series")}.` + (total.scored < FEWEST_TO_JUDGE ? ""
    : ` Since the start, their error is ${comparison(total)[0]} the baseline’s, with ${percent(total.coverage)} coverage.`));
  setItems("fleet-rows", listed.series, ({ key }) => element("tr", {},
    element("td", {}, canOpen(key) ? element("button", { onclick: () => open(key) }, key) : key),
    ...["", "", "wide", ""].map((own) => styled("td", `figure ${own}`, element("span", {})))), (each) => each.key);
  listed.series.forEach(({ key, ratio, coverage, rows, held }, at) => {
    const [name, ...cells] = byId("fleet-rows").children[at].children;
    const texts = [isKnown(ratio) ? ratio.toFixed(2) : "–", percent(coverage), figure(rows), held || "–"];
    cells.forEach((cell, column) => { cell.firstChild.textContent = texts[column]; });
    cells[0].firstChild.className = ratio > 1 ? "bad" : "";
    name.firstElementChild?.setAttribute("aria-current", key === chosen);
  });
  const rest = listed.matching - listed.series.length;
  setText("fleet-note", !listed.matching ? "No series matches."
    : `Below 1, the model beats the baseline.${rest ? ` Search to reach the other ${figure(rest)}.` : ""}`);
}
