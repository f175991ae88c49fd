// What has been chosen, and where the data comes from: the service, or the report's own copy.

const POLL_MILLISECONDS = 2000;
const MOST_LISTED = 50;
const HOUR = 3600e3;
const SPANS = [["Hour", HOUR], ["Day", 24 * HOUR], ["Week", 168 * HOUR], ["Month", 720 * HOUR], ["Year", 8760 * HOUR]];

const report = byId("report") && JSON.parse(byId("report").textContent);
const linked = new URLSearchParams(location.hash.slice(1));
const chosen = { target: linked.get("target"), key: linked.get("series"), period: "All", zoom: null };
let view = report, asked = 0;

// Each choice's name, and where it begins. Those that hold few rows, or all, are left out.
function periodsOf({ rows: { x }, axis, totals }) {
  const spans = axis === "date"
    ? SPANS.map(([name, span]) => [name, x.at(-1) - span])
    : [100, 1000].map((count) => [`Last ${figure(count)}`, x.at(-count)]);
  const all = { name: "All", from: x[0], title: totals.rows > x.length ? `Last ${figure(x.length)} rows` : "All" };
  return [...spans.filter(([, from]) => x[0] < from && from < x.at(-5)).map(([name, from]) => ({ name, from })), all];
}

function periodOf(series) {
  const { x } = series.rows, choices = periodsOf(series);
  const choice = choices.find(({ name }) => name === chosen.period) ?? choices.at(-1);
  const [from, to] = chosen.zoom ?? [choice.from, x.at(-1)];
  const stop = x.findLastIndex((each) => each <= to) + 1, start = x.findLastIndex((each) => each < from) + 1;
  return { from, to, start, stop: Math.max(start, stop), name: chosen.zoom ? null : choice.name };
}

function choose(changes) {
  Object.assign(chosen, changes);
  render();
}

function zoom(factor, shift) {
  const { x } = view.series.rows, { from, to, start, stop } = periodOf(view.series);
  if (factor < 1 && stop - start < 8) return;
  const width = (to - from) * factor, end = Math.min(x.at(-1), Math.max(x[0] + width, to + shift * width));
  choose(width >= x.at(-1) - x[0] ? { zoom: null, period: "All" } : { zoom: [end - width, end] });
}

function onDragged(event) {
  const ends = [event["xaxis.range[0]"], event["xaxis.range[1]"]];
  const read = (end) => typeof end === "string" ? Date.parse(`${end.replace(" ", "T")}${end.includes(":") ? "Z" : ""}`) : end;
  if (ends.map(read).every(isKnown)) choose({ zoom: ends.map(read) });
}

function render() {
  if (report) view = report.others.find(({ target }) => target === chosen.target) ?? report;
  if (report?.fleet) view.series = view.drawn.find(({ key }) => key === chosen.key) ?? view.drawn[0];
  const { series, fleet, counts } = view, hasRows = series?.rows.x.length > 0;
  document.body.className = kindOf(view) === CLASSES ? "classes" : "numbers";
  showTargets(view, (target) => follow({ target }));
  document.title = `${view.target} · Driftline`;
  setText("target", view.target);
  byId("empty").hidden = hasRows || fleet?.count > 0;
  byId("fleet").hidden = !fleet?.count;
  byId("series").hidden = !hasRows;
  showEmpty(view, !report);
  if (counts.rows && !hasRows) byId("empty").firstElementChild.textContent = "No recent rows to show yet";
  if (fleet) {
    const canOpen = (key) => !report || view.drawn.some((each) => each.key === key);
    showFleet(view, report ? searched(fleet) : fleet, series?.key, canOpen, (key) => follow({ key, zoom: null }));
  }
  if (hasRows) renderSeries(series);
}

function renderSeries(series) {
  const period = periodOf(series);
  byId("series-name").hidden = !view.fleet;
  setText("series-name", series.key);
  setItems("periods", periodsOf(series), ({ name, title }) =>
    element("button", { value: name, onclick: () => choose({ period: name, zoom: null }) }, title ?? name),
  ({ name, title }) => title ?? name);
  for (const button of byId("periods").children) button.ariaPressed = button.value === period.name;
  showScores(view, series, period);
  showInputs(series);
  showHeld(view, series, report ? null : decide);
  kindOf(view).draw(view, series, period);
  for (const chart of document.querySelectorAll(".js-plotly-plot:not(.heard)")) {
    chart.classList.add("heard");
    chart.on("plotly_relayout", onDragged);
    chart.on("plotly_doubleclick", () => choose({ zoom: null }));
  }
}

function searched({ series }) {
  const matching = series.filter(({ key }) => key.toLowerCase().includes(byId("search").value.toLowerCase()));
  return { matching: matching.length, series: matching.slice(0, MOST_LISTED) };
}

// The address follows, so that it can be kept or sent on.
function follow(changes) {
  const { target, key } = Object.assign(chosen, changes);
  location.hash = new URLSearchParams(Object.entries({ target, series: key }).filter(([, name]) => name !== null));
  setText("held-result", "");
  renew();
}

function showConnection(text, tone) {
  setText("connection", text);
  byId("connection").className = tone;
}

function countsText() {
  const { rows, learned, waiting } = view.counts;
  return `${counted(rows, "row")} · ${counted(learned, "label")} learned · ${figure(waiting)} awaited`;
}

// The page's own address may hold a password, which fetch would refuse.
const address = (route) => new URL(route, location.origin + location.pathname);
const renew = () => report ? render() : load("");

async function load(since) {
  const turn = ++asked, query = new URLSearchParams({ since, search: byId("search").value });
  for (const name of ["target", "key"]) if (chosen[name] !== null) query.set(name, chosen[name]);
  let answer, fresh;
  try {
    answer = await fetch(address(`view?${query}`));
    fresh = answer.status === 204 ? null : await answer.json();
  } catch {
    return showConnection("The service does not answer, so this may be out of date. Trying again…", "bad");
  }
  if (turn !== asked) return;
  if (!answer.ok) return showConnection(`Out of date: ${fresh.detail}`, "bad");
  if (fresh) {
    view = fresh;
    if (view.fleet) chosen.key = view.series?.key ?? null;
    render();
  }
  if (view.trouble) showConnection(`Refusing new rows: ${view.trouble}`, "bad");
  else showConnection(`Live · ${countsText()}`, "live");
}

async function decide(route, body, done) {
  let result = `The label of ${body.id} was ${done}.`;
  setText("held-result", "Working…");
  try {
    const answer = await fetch(address(route), {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(view.fleet ? { ...body, key: view.series.key } : body),
    });
    if (!answer.ok) result = `It was not ${done}: ${(await answer.json()).detail}`;
  } catch {
    result = "The service did not answer. It is safe to try again.";
  }
  await renew();
  setText("held-result", result);
  byId("held-result").focus({ preventScroll: true });
}

// A slow answer lengthens the pause, so that a page left open never crowds out the rows.
async function poll() {
  const began = performance.now();
  try {
    if (!document.hidden || !view) await load(view?.version ?? "");
  } finally {
    setTimeout(poll, Math.min(15 * POLL_MILLISECONDS, Math.max(POLL_MILLISECONDS, 3 * (performance.now() - began))));
  }
}

byId("zoom").append(...[["←", "Earlier", 1, -0.5], ["+", "Zoom in", 0.5, 0], ["−", "Zoom out", 2, 0], ["→", "Later", 1, 0.5]]
  .map(([sign, name, factor, shift]) =>
    element("button", { ariaLabel: name, title: name, onclick: () => zoom(factor, shift) }, sign)));
byId("search").oninput = renew;
matchMedia("(prefers-color-scheme: dark)").onchange = () => view && render();
if (report) {
  render();
  showConnection(`As saved on ${report.saved} · ${countsText()}`, "");
} else {
  poll();
}
