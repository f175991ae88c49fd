// What the figures of numbers and of classes share. A period is the rows from `start` up to `stop`.

const ERROR_POINTS = 40;
const ALARM_SYMBOLS = { outlier: "x", change: "triangle-up", input: "diamond" };
const ALARM_COLOURS = { outlier: "bad", change: "warn", input: "input" };

const isTouched = () => matchMedia("(pointer: coarse)").matches;
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

// As in the library, a row counts once it has a label and a weight, and the baseline has had a label.
function scoredRows(rows, { start, stop }) {
  const scored = [], issued = rows.predicted ?? rows.baseline;
  for (let at = start; at < stop; at++) {
    if (isKnown(rows.actual[at]) && isKnown(issued[at]) && weightOf(rows, at) > 0) scored.push(at);
  }
  return scored;
}

const weightOf = (rows, at) => rows.weight?.[at] ?? 1;
const sumOver = (rows, scored, term) => scored.reduce((sum, at) => sum + weightOf(rows, at) * term(at), 0);
const meanOver = (rows, scored, term) => sumOver(rows, scored, term) / sumOver(rows, scored, () => 1);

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

// What draws a series' period. `scoresOf` gives the scores of some of its rows.
function painter({ rows, axis }, period, { mostDrawn, fewestInAPoint, scoresOf }) {
  const place = axis === "date" ? dateText : (x) => x, most = mostDrawn(byId("predictions").clientWidth);
  const { drawn, stride } = drawnRows(rows, period, most);
  const xOf = (indices) => indices.map((at) => place(rows.x[at]));
  const line = (name, indices, y, tone, more = {}) => ({
    name, x: xOf(indices), y, mode: y.length > 1 ? "lines" : "markers", line: { color: colour(tone), width: 1.7 }, ...more,
  });
  const plot = (id, traces, yaxis, more) => Plotly.react(id, traces, { ...layoutOf(axis, period, place, yaxis), ...more }, {
    displayModeBar: false, responsive: true, doubleClick: false, showTips: false,
  });
  const scored = scoredRows(rows, period), ends = [], points = [];
  // In a short period, the points' rows overlap.
  const step = Math.ceil(scored.length / ERROR_POINTS), size = Math.max(fewestInAPoint, step);
  for (let stop = scored.length; stop >= Math.min(size, scored.length) && stop > 0; stop -= step) {
    ends.unshift(scored[stop - 1]);
    points.unshift(scoresOf(scored.slice(Math.max(0, stop - size), stop)));
  }
  setText("drawn", (stride > 1 ? `One row in ${stride} is drawn; all are scored. ` : "")
    + (isTouched() ? "" : "Drag across the chart to zoom."));
  return {
    drawn, points, xOf, line, plot,
    dotSize: drawn.length > byId("predictions").clientWidth / 6 ? 3 : 5,
    score: (title, name, tone, more) => line(title, ends, points.map((each) => each[name]), tone, more),
    fromZero: (id, traces) => plot(id, traces, { rangemode: "tozero", range: sizeRange(traces) }),
  };
}

// `placed` gives the heights of some rows' marks, and what to say of them.
function alarmTraces(rows, { start, stop }, xOf, placed) {
  return Object.entries(ALARM_SYMBOLS).map(([kind, symbol]) => {
    const marked = rows.alarms.filter(([at, own]) => own === kind && start <= at && at < stop).map(([at]) => at);
    return {
      name: `Alarm: ${kind}`, mode: "markers", x: xOf(marked), cliponaxis: false, ...placed(marked),
      marker: { symbol, size: 11, color: colour(ALARM_COLOURS[kind]), line: { width: 1, color: colour("card") } },
    };
  });
}

function layoutOf(axis, { from, to }, place, yaxis) {
  const ruled = { gridcolor: colour("rule"), zeroline: false, automargin: true, ticks: "outside", tickcolor: colour("card") };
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
    dragmode: isTouched() ? false : "zoom",
    xaxis: {
      ...ruled, visible: to > from, showgrid: false, tickangle: 0, type: axis === "date" ? "date" : "linear",
      range: to > from ? [place(from - margin), place(to + margin)] : undefined,
      ...(axis === "row" && { tickformat: ",~f", tickprefix: "row " }),
    },
    yaxis: { ...ruled, fixedrange: true, hoverformat: ".6~g", ...yaxis },
  };
}
