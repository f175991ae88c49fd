// The scores, tiles and figures of a class. In a series' rows, a class is its place in `view.classes`.

const MOST_LANES = 8;
const LANE_PIXELS = 66;
const FEWEST_LANE_PIXELS = 220;
// Of a lane, above which stands its name.
const BAR_SHARE = 0.64;

// The weight of each class among some rows' labels or predictions, the heaviest first.
function tally(rows, indices, name) {
  const sums = new Map();
  for (const at of indices) sums.set(rows[name][at], (sums.get(rows[name][at]) ?? 0) + weightOf(rows, at));
  sums.delete(null);
  return new Map([...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]));
}

// The baseline knows the shares of all the rows. Those of a short period would know too much.
function classScorer(rows) {
  const all = scoredRows(rows, { start: 0, stop: rows.x.length });
  const weights = tally(rows, all, "actual"), total = sumOver(rows, all, () => 1);
  return (scored) => {
    const mean = (term) => meanOver(rows, scored, term);
    return {
      scored: scored.length,
      error: mean((at) => rows.loss[at]),
      baseline: mean((at) => Math.log(total / weights.get(rows.actual[at]))),
      accuracy: mean((at) => rows.predicted[at] === rows.actual[at]),
      repeats: mean((at) => rows.baseline[at] === rows.actual[at]),
      stated: mean((at) => rows.probability[at]),
      coverage: mean((at) => rows.set[at].includes(rows.actual[at])),
      size: mean((at) => rows.set[at].length),
    };
  };
}

function classTiles(view, { rows }, scores, tones) {
  const predicted = rows.predicted.at(-1), chance = rows.probability.at(-1);
  const size = isKnown(scores.size) ? `. Mean size: ${figure(scores.size)}` : "";
  return [
    isKnown(predicted)
      ? ["Latest prediction", view.classes[predicted], `with a probability of ${chance > 0.99 ? "over 99%" : percent(chance)}`, ""]
      : ["Latest prediction", "–", "no label was known yet", ""],
    ["Right", percent(scores.accuracy), `repeating the last label gets ${percent(scores.repeats)}`, ""],
    ["Log loss", figure(scores.error), `the baseline’s is ${figure(scores.baseline)}`, tones.error],
    ["Within the set", percent(scores.coverage), aimText(view, scores) + size, tones.coverage],
  ];
}

function showClassTable(view, rows, scored) {
  const [actual, predicted] = ["actual", "predicted"].map((name) => tally(rows, scored, name));
  const right = tally(rows, scored.filter((at) => rows.predicted[at] === rows.actual[at]), "actual");
  const total = sumOver(rows, scored, () => 1);
  const lines = [...new Set([...actual.keys(), ...predicted.keys()])].map((code) => {
    const [labels, predictions, hits] = [actual, predicted, right].map((sums) => sums.get(code) ?? 0);
    return [view.classes[code], ...[labels / total, hits / predictions, hits / labels].map(percent)];
  });
  setItems("class-rows", lines, ([name, ...figures]) =>
    element("tr", {}, element("td", {}, name), ...figures.map((text) => styled("td", "figure", text))));
}

// A lane for each of the commonest classes, and one for the rest. Gives their number, and each class's.
function showLanes(view, rows) {
  const all = [...rows.x.keys()];
  const codes = [...new Set(["actual", "predicted"].flatMap((name) => [...tally(rows, all, name).keys()]))];
  // In the order in which they first came, so that lanes stay in place as the shares change.
  const named = codes.slice(0, codes.length > MOST_LANES ? MOST_LANES - 1 : MOST_LANES).sort((a, b) => a - b);
  const names = named.map((code) => view.classes[code]);
  if (codes.length > named.length) names.push(`(${codes.length - named.length} others)`);
  setItems("lanes", names.map((name, lane) => [name, lane]), ([name]) => element("li", {}, name));
  const count = Math.max(1, names.length);
  return { count, laneOf: (code) => named.includes(code) ? named.indexOf(code) : count - 1 };
}

function drawLanes(view, rows, period, { drawn, xOf, plot, dotSize }) {
  const { count, laneOf } = showLanes(view, rows), floor = (code) => count - 1 - laneOf(code) + 0.06;
  const width = (period.to - period.from) / Math.max(1, drawn.length - 1) || 1;
  const bars = (name, pairs, height, tone, more) => ({
    type: "bar", name, width, x: xOf(pairs.map(([at]) => at)), base: pairs.map(([, code]) => floor(code)),
    y: pairs.map(([at]) => BAR_SHARE * height(at)), marker: { color: colour(tone), line: { width: 0 } }, ...more,
  });
  const chance = (at) => Math.exp(-rows.loss[at]), answered = drawn.filter((at) => isKnown(rows.predicted[at]));
  const labelled = answered.filter((at) => isKnown(rows.actual[at]));
  const said = (values) => ({ customdata: values, hovertemplate: "%{customdata:.0%}" });
  const dots = (name, indices, tone, size) => ({
    name, mode: "markers", x: xOf(indices), y: indices.map((at) => floor(rows.actual[at]) + BAR_SHARE * chance(at)),
    marker: { color: colour(tone), size }, ...said(indices.map(chance)),
  });
  const isRight = (at) => rows.predicted[at] === rows.actual[at];
  // Several members of a set may share the last lane.
  const members = (at) => [...new Map(rows.set[at].map((code) => [laneOf(code), [at, code]])).values()];
  byId("predictions").style.height = `${Math.max(FEWEST_LANE_PIXELS, count * LANE_PIXELS) + 48}px`;
  plot("predictions", [
    bars("Set", answered.flatMap(members), () => 1, "band", { hoverinfo: "skip" }),
    bars("Predicted", answered.map((at) => [at, rows.predicted[at]]), (at) => rows.probability[at], "bar",
      said(answered.map((at) => rows.probability[at]))),
    dots("Label, predicted", labelled.filter(isRight), "ink", dotSize),
    dots("Label, missed", labelled.filter((at) => !isRight(at)), "warn", dotSize + 2),
    ...alarmTraces(rows, period, xOf, (marked) => ({
      y: marked.map((at) => floor(rows.actual[at] ?? rows.predicted[at]) + BAR_SHARE / 2), hoverinfo: "name",
    })),
  ], { range: [0, count], visible: false }, {
    barmode: "overlay", height: byId("predictions").clientHeight, margin: { l: 8, r: 8, t: 0, b: 48 },
  });
}

function drawClasses(view, series, period) {
  const { rows } = series, paint = painter(series, period, {
    mostDrawn: (width) => Math.ceil(width / 3), fewestInAPoint: 20, scoresOf: classScorer(rows),
  });
  drawLanes(view, rows, period, paint);
  paint.fromZero("errors", [paint.score("Baseline", "baseline", "baseline"), paint.score("Model", "error", "model")]);
  const lowest = Math.min(0.9, ...paint.points.flatMap(({ accuracy, stated, repeats }) => [accuracy, stated, repeats]));
  paint.plot("accuracy", [
    paint.score("Last label", "repeats", "baseline"),
    paint.score("Expected", "stated", "drift"),
    paint.score("Model", "accuracy", "model"),
  ], { range: [lowest - 0.02, 1.02], tickformat: ".0%", hoverformat: ".0%" });
  showClassTable(view, rows, scoredRows(rows, period));
}

const CLASSES = {
  error: "log loss",
  holder: "set",
  baseline: "Baseline: know only each class’s share",
  scorer: classScorer,
  totalScores: (totals) => ({ ...totals, error: totals.log_loss, baseline: totals.shares.log_loss }),
  caveat: ({ accuracy, repeats }) => accuracy > repeats ? "" : " Repeating the last label is right at least as often.",
  tiles: classTiles,
  draw: drawClasses,
};
