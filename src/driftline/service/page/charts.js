// The scores of a period, and the three figures. A period is the rows from `start` up to `stop`.

const MOST_DRAWN = 700;
const ERROR_POINTS = 40;
const FEWEST_IN_A_POINT = 5;
const ALARM_SYMBOLS = { outlier: "x", change: "triangle-up", input: "diamond" };
const ALARM_COLOURS = { outlier: "bad", change: "warn", input: "input" };

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// As in the library, a row counts once it has a label and the baseline has had one.
function scoredRows(rows, { start, stop }) {
  const scored = [];
  for (let at = start; at < stop; at++) {
    if (isKnown(rows.actual[at]) && isKnown(rows.baseline[at])) scored.push(at);
  }
  return scored;
}

function scoresOf(rows, scored) {
  const mean = (term) => scored.reduce((sum, at) => sum + term(at), 0) / scored.length;
  const error = (name) => Math.sqrt(mean((at) => (rows.actual[at] - rows[name][at]) ** 2));
  return {
    scored: scored.length,
    error: error("mean"),
    baseline: error("baseline"),
    coverage: mean((at) => rows.lower[at] <= rows.actual[at] && rows.actual[at] <= rows.upper[at]),
  };
}

// One row of each stretch, with a label if any has one, and always the last.
function drawnRows(rows, { start, stop }, most) {
  const stride = Math.max(1, Math.ceil((stop - start) / most)), drawn = [];
  for (let first = start; first < stop; first += stride) {
    const labelled = rows.actual.slice(first, Math.min(stop, first + stride)).findIndex(isKnown);
    drawn.push(first + Math.max(0, labelled));
  }
  if (stop > start && drawn.at(-1) !== stop - 1) drawn.push(stop - 1);
  return { drawn, stride };
}

const rank = (values, share) => values.sort((a, b) => a - b)[Math.round(share * (values.length - 1))];

// A rare spike runs off the top.
function sizeRange(traces) {
  const sizes = traces.flatMap((trace) => trace.y).filter(isKnown);
  const top = Math.min(1.1 * rank(sizes, 1), 3 * rank(sizes, 0.9));
  return top > 0 ? [0, top] : undefined;
}

// Before the first labels, a band is a blind guess that would flatten all the rest.
function valueRange(rows, drawn) {
  const settled = drawn.filter((at) => at >= 20), lower = [], upper = [];
  for (const at of settled.length > 20 ? settled : []) {
    lower.push(rows.lower[at]);
    upper.push(rows.upper[at]);
  }
  const held = new Set(rows.alarms.filter(([, kind]) => kind === "outlier").map(([at]) => at));
  const actual = drawn.filter((at) => !held.has(at)).map((at) => rows.actual[at]).filter(isKnown);
  if (!lower.length) return undefined;
  const low = Math.min(rank(lower, 0.01), ...actual), high = Math.max(rank(upper, 0.99), ...actual);
  return high > low ? [low - 0.08 * (high - low), high + 0.08 * (high - low)] : undefined;
}

function drawCharts(series, period) {
  const { rows, axis } = series, place = axis === "date" ? dateText : (x) => x;
  const most = Math.min(MOST_DRAWN, byId("predictions").clientWidth);
  const { drawn, stride } = drawnRows(rows, period, most);
  const xOf = (indices) => indices.map((at) => place(rows.x[at]));
  const line = (name, x, y, tone, more = {}) =>
    ({ name, x, y, mode: x.length > 1 ? "lines" : "markers", line: { color: colour(tone), width: 1.7 }, ...more });
  const column = (name, title, tone, more) =>
    line(title, xOf(drawn), drawn.map((at) => rows[name][at]), tone, more);
  const plot = (id, traces, yaxis) => Plotly.react(id, traces, layoutOf(axis, period, place, yaxis), {
    displayModeBar: false, responsive: true, doubleClick: false, showTips: false,
  });
  const range = valueRange(rows, drawn), edge = { line: { width: 0, color: colour("band") } };
  plot("predictions", [
    column("lower", "Lower", "band", edge),
    column("upper", "Upper", "band", { ...edge, fill: "tonexty", fillcolor: colour("band") }),
    column("mean", "Predicted", "model"),
    column("actual", "Actual", "ink", {
      mode: "markers", marker: { color: colour("ink"), size: drawn.length > most / 4 ? 3 : 5, opacity: 0.75 },
    }),
    ...alarmTraces(rows, period, xOf, range),
  ], { range });

  const scored = scoredRows(rows, period), ends = [], points = [];
  const size = Math.max(FEWEST_IN_A_POINT, Math.ceil(scored.length / ERROR_POINTS));
  for (let stop = scored.length; stop >= Math.min(size, scored.length) && stop > 0; stop -= size) {
    ends.unshift(scored[stop - 1]);
    points.unshift(scoresOf(rows, scored.slice(Math.max(0, stop - size), stop)));
  }
  const fromZero = (id, traces) => plot(id, traces, { rangemode: "tozero", range: sizeRange(traces) });
  fromZero("errors", [
    line("Baseline", xOf(ends), points.map((each) => each.baseline), "baseline"),
    line("Model", xOf(ends), points.map((each) => each.error), "model"),
  ]);
  byId("noise-card").hidden = !rows.noise?.some(isKnown);
  if (!byId("noise-card").hidden) {
    fromZero("noise", [column("noise", "Noise", "model"), column("drift", "Drift", "drift")]);
  }
  setText("drawn", (stride > 1 ? `One row in ${stride} is drawn; all are scored. ` : "")
    + "Drag across the chart to zoom.");
}

// An outlier beyond the scale is drawn at its edge.
function alarmTraces(rows, { start, stop }, xOf, range) {
  const [low, high] = range ?? [-Infinity, Infinity], margin = range ? 0.03 * (high - low) : 0;
  return Object.entries(ALARM_SYMBOLS).map(([kind, symbol]) => {
    const marked = rows.alarms.filter(([at, own]) => own === kind && start <= at && at < stop).map(([at]) => at);
    const values = marked.map((at) => rows.actual[at] ?? rows.mean[at]);
    return {
      name: `Alarm: ${kind}`, mode: "markers", x: xOf(marked), customdata: values,
      y: values.map((value) => Math.min(high - margin, Math.max(low + margin, value))),
      hovertemplate: "%{customdata:.6~g}", cliponaxis: false,
      marker: { symbol, size: 11, color: colour(ALARM_COLOURS[kind]), line: { width: 1, color: colour("card") } },
    };
  });
}

function layoutOf(axis, { from, to }, place, yaxis) {
  const ruled = { gridcolor: colour("rule"), zeroline: false, automargin: true };
  const margin = (to - from) / 100;
  return {
    margin: { l: 8, r: 8, t: 8, b: 8 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: "system-ui, sans-serif", size: 12, color: colour("quiet") },
    showlegend: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("rule"), font: { color: colour("ink") } },
    // On a touch screen, a drag has to scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: {
      ...ruled, showgrid: false, tickangle: 0, type: axis === "date" ? "date" : "linear",
      range: to > from ? [place(from - margin), place(to + margin)] : undefined,
      ...(axis === "row" && { tickformat: ",~f", tickprefix: "row " }),
    },
    yaxis: { ...ruled, fixedrange: true, hoverformat: ".6~g", ...yaxis },
  };
}
