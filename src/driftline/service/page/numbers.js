// The scores, tiles and figures of a number or a count.

function numberScores(rows, scored) {
  const error = (name) => Math.sqrt(meanOver(rows, scored, (at) => (rows.actual[at] - rows[name][at]) ** 2));
  return {
    scored: scored.length,
    error: error("mean"),
    baseline: error("baseline"),
    coverage: meanOver(rows, scored, (at) => rows.lower[at] <= rows.actual[at] && rows.actual[at] <= rows.upper[at]),
  };
}

function numberTiles(view, { rows }, scores, tones) {
  const last = rows.x.length - 1, width = rows.upper[last] - rows.lower[last];
  const latest = (name) => figure(rows[name][last], width);
  return [
    isKnown(rows.baseline[last])
      ? ["Latest prediction", latest("mean"), `likely ${latest("lower")} to ${latest("upper")}`, ""]
      : ["Latest prediction", "–", "no label was known yet", ""],
    ["Typical error (RMSE)", figure(scores.error), `the baseline’s is ${figure(scores.baseline)}`, tones.error],
    ["Within the interval", percent(scores.coverage), aimText(view, scores), tones.coverage],
  ];
}

// Before the first labels, a band is a blind guess that would flatten all the rest.
function valueRange(rows, drawn) {
  const settled = drawn.filter((at) => at >= 20);
  if (settled.length <= 20) return undefined;
  const held = new Set(rows.alarms.filter(([, kind]) => kind === "outlier").map(([at]) => at));
  const actual = drawn.filter((at) => !held.has(at)).map((at) => rows.actual[at]).filter(isKnown);
  const low = Math.min(rank(settled.map((at) => rows.lower[at]), 0.01), ...actual);
  const high = Math.max(rank(settled.map((at) => rows.upper[at]), 0.99), ...actual);
  return high > low ? [low - 0.08 * (high - low), high + 0.08 * (high - low)] : undefined;
}

function drawNumbers(view, series, period) {
  const { rows } = series, { drawn, xOf, line, plot, dotSize, score, fromZero } = painter(series, period, {
    mostDrawn: (width) => Math.min(700, width), fewestInAPoint: 5, scoresOf: (scored) => numberScores(rows, scored),
  });
  // Before any label is known, a prediction is not even in the target's units.
  const shown = (name) => drawn.map((at) => name === "actual" || isKnown(rows.baseline[at]) ? rows[name][at] : null);
  const column = (name, title, tone, more) => line(title, drawn, shown(name), tone, more);
  const range = valueRange(rows, drawn), edge = { line: { width: 0, color: colour("band") } };
  const [low, high] = range ?? [-Infinity, Infinity], margin = range ? 0.03 * (high - low) : 0;
  byId("predictions").style.height = "";
  plot("predictions", [
    column("lower", "Lower", "band", edge),
    column("upper", "Upper", "band", { ...edge, fill: "tonexty", fillcolor: colour("band") }),
    column("mean", "Predicted", "model"),
    column("actual", "Actual", "ink", { mode: "markers", marker: { color: colour("ink"), size: dotSize, opacity: 0.75 } }),
    // An outlier beyond the scale is drawn at its edge.
    ...alarmTraces(rows, period, xOf, (marked) => {
      const values = marked.map((at) => rows.actual[at] ?? rows.mean[at]);
      const y = values.map((value) => Math.min(high - margin, Math.max(low + margin, value)));
      return { y, customdata: values, hovertemplate: "%{customdata:.6~g}" };
    }),
  ], { range }, { height: byId("predictions").clientHeight });
  fromZero("errors", [score("Baseline", "baseline", "baseline"), score("Model", "error", "model")]);
  byId("noise-card").hidden = !rows.noise?.some(isKnown);
  if (!byId("noise-card").hidden) {
    fromZero("noise", [column("noise", "Noise", "model"), column("drift", "Drift", "drift")]);
  }
}

const NUMBERS = {
  error: "error",
  holder: "interval",
  baseline: "Baseline: repeat the last known value",
  scorer: (rows) => (scored) => numberScores(rows, scored),
  totalScores: (totals) => ({ ...totals, error: totals.rmse, baseline: totals.baseline.rmse }),
  caveat: () => "",
  tiles: numberTiles,
  draw: drawNumbers,
};
