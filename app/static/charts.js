// Draws the charts from the API's answers. Colours that depend on the theme are in results.css.
"use strict";

const COLOURS = ["#3b7be8", "#e07b1a", "#1fa187", "#b65fd6", "#d6527c", "#8a9a1b", "#2aa5c9", "#a9774a", "#7c83e8", "#8791a1"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "x", "triangle-down", "star"];
const MOST_LINES = 40;
const FAILING = ["fail", "crash", "timeout", "error"];

// Plotly reads tags in any text that it is given.
function plain(text, most = 48) {
  const cut = text.length > most ? `${text.slice(0, most - 1)}…` : text;
  return cut.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const short = (revision) => plain((revision ?? "no revision").replace(/^([0-9a-f]{8})[0-9a-f]{12,}/, "$1"), 18);

// As in the tables: one failure in a million does not read as 100%.
function percent(share) {
  if (share === null) return "n/a";
  return `${+((share % 1 ? Math.min(Math.max(share, 0.001), 0.999) : share) * 100).toFixed(1)}%`;
}

function trendChart({ series, changes }, { show, source, runs }) {
  const asked = new URL(source, location).searchParams;
  const by = asked.get("by");
  const revisions = [];
  const lines = series.map(({ key, is_cpu, points }) => {
    const name = (by === "width" ? "×" : "") + plain(key) + (is_cpu ? " (CPU)" : "");
    const typed = ["dtype", "width"].map((part) => [part, by === part ? key : asked.get(part)]).filter(([, value]) => value);
    return {
      name,
      points: points.map((point) => {
        revisions[point.position] = point.revision ?? point.time.slice(0, 16).replace("T", " ");
        const failing = FAILING.reduce((sum, status) => sum + point.counts[status], 0);
        const opens = point.run_ids.length === 1 ? `${runs}/${point.run_ids[0]}` : runs;
        const query = new URLSearchParams(point.run_ids.length === 1 ? typed : [["ids", point.run_ids.slice(0, 200)], ...typed]);
        return {
          x: point.position,
          y: point[show],
          text: `<b>${name}</b> at ${short(revisions[point.position])}<br>${percent(point.pass_rate)} pass, ${percent(point.coverage)} coverage`
            + `<br>${failing.toLocaleString("en")} failing of ${point.total.toLocaleString("en")}`
            + (point.older_run_ids.length ? `<br>${point.older_run_ids.length} of its runs are of an older revision` : ""),
          href: query.size ? `${opens}?${query}` : opens,
        };
      }),
    };
  });
  const rates = lines.flatMap(({ points }) => points.map(({ y }) => y ?? 1));
  const span = Math.max(1 - rates.reduce((least, rate) => Math.min(least, rate), 1), 0.02);
  return {
    lines,
    revisions,
    layout: { yaxis: { tickformat: ".3~%", range: [1 - span * 1.08, 1 + span * 0.06] }, ...updateMarks(changes) },
  };
}

function updateMarks(updates) {
  const marks = [...Map.groupBy(updates, (update) => update.position)];
  const told = ({ chipset, name, before, after }) => `${plain(chipset ?? "")} ${name}: ${plain(before ?? "none")} → ${plain(after ?? "none")}`;
  return {
    shapes: marks.map(([x]) => ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, layer: "below", line: { color: "#8791a1", width: 1, dash: "dot" } })),
    annotations: marks.map(([x, here]) => ({
      x, y: 1, yref: "paper", yanchor: "bottom", showarrow: false,
      text: marks.length > 6 ? "◆" : [...new Set(here.map(({ name }) => name))].join(", "),
      hovertext: here.slice(0, 10).map(told).join("<br>"),
    })),
  };
}

const SECONDS_IN = { ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1 };

// The unit in which a time of this size reads best, and the factor to it.
function unitFor(unit, largest) {
  if (!Object.hasOwn(SECONDS_IN, unit)) return [plain(unit ?? "", 20), 1];
  const [name, size] = Object.entries(SECONDS_IN).find(([, size]) => largest * SECONDS_IN[unit] < 1000 * size) ?? ["s", 1];
  return [name.replace("u", "µ"), SECONDS_IN[unit] / size];
}

function seriesChart({ items }, { runs, test }) {
  const every = items.flatMap(({ points }) => points);
  if (!every.length) throw new Error("No full run here has a passing result with a value.");
  const pointOf = ({ revision, run_id }) => revision ?? `#${run_id}`;
  const revisions = [...new Set(every.toSorted((a, b) => Date.parse(a.revision_time) - Date.parse(b.revision_time)).map(pointOf))];
  const places = new Map(revisions.map((revision, place) => [revision, place]));
  const xOf = (point) => places.get(pointOf(point));
  const [least, largest] = [Math.min, Math.max].map((end) => every.reduce((found, { value }) => end(found, value), every[0].value));
  const [unit, factor] = unitFor(items[0].unit, largest);
  const told = (value) => `${+(value * factor).toPrecision(4)} ${unit}`;
  const placeOf = ({ chipset, variant, model }) => [chipset, variant, model].filter(Boolean).join(" ") || "no chipset";
  const alike = Map.groupBy(items, placeOf);
  const lines = items.map((series) => {
    const software = alike.get(placeOf(series)).length > 1 ? [series.driver, series.toolchain].filter(Boolean) : [];
    const name = plain([placeOf(series), ...software].join(", "), 64);
    const changes = new Map(series.changes.map((change) => [change.run_id, change]));
    return {
      name,
      points: series.points.map((point) => {
        const change = changes.get(point.run_id);
        return {
          x: xOf(point),
          y: point.value * factor,
          low: point.low === null ? null : point.low * factor,
          high: point.high === null ? null : point.high * factor,
          change,
          text: `<b>${name}</b> at ${short(point.revision)}<br>${told(point.value)}, usually ${told(point.usual)}`
            + (change ? `<br>${change.better ? "Better" : "Worse"} from here: ${told(change.before)} → ${told(change.after)}` : ""),
          href: `${runs}/${point.run_id}/results/${test}`,
        };
      }),
    };
  });
  const updates = items.flatMap(({ chipset, points }) => points.flatMap((point) => point.updates.map((update) => ({ ...update, chipset, position: xOf(point) }))));
  const isWide = least > 0 && largest > 20 * least;
  return { lines, revisions, layout: { yaxis: { ticksuffix: ` ${unit}`, type: isWide ? "log" : "linear", dtick: isWide ? "D2" : undefined, exponentformat: "none" }, ...updateMarks(updates) } };
}

// A series' noise as a band for each level, and a mark on the first point of a new level.
function noiseAndChanges({ points }, place, lines) {
  const color = COLOURS[place % COLOURS.length];
  const shared = { legendgroup: `line ${place}`, showlegend: false, hoverinfo: "skip", visible: place < MOST_LINES ? true : "legendonly" };
  const starts = points.filter((point, at) => point.change || !at);
  const corners = starts.flatMap(({ x, low = null, high }, at) => {
    const [left, right] = [x - 0.5, (starts[at + 1]?.x ?? points.at(-1).x + 1) - 0.5];
    return low === null ? [] : [[left, low], [right, low], [right, high], [left, high], [left, low], [null, null]];
  });
  const changed = points.filter(({ change }) => change);
  return [
    // Bands that lie on one another must not add up to a block.
    { ...shared, x: corners.map(([x]) => x), y: corners.map(([, y]) => y), mode: "none", fill: "toself", fillcolor: color, opacity: Math.min(0.15, 0.2 / lines.length) },
    {
      ...shared, x: changed.map(({ x }) => x), y: changed.map(({ y }) => y), mode: "markers", cliponaxis: false, zorder: 1,
      marker: {
        size: 15,
        symbol: changed.map(({ change }) => (change.after > change.before ? "triangle-up" : "triangle-down")),
        color: changed.map(({ change }) => (change.better ? "#2f9e5f" : "#e0434f")),
      },
    },
  ].filter(({ x }) => x.length);
}

function trace({ name, points }, place) {
  const color = COLOURS[place % COLOURS.length];
  const column = (field) => points.map((point) => point[field]);
  return {
    name, x: column("x"), y: column("y"), hovertext: column("text"), customdata: column("href"),
    legendgroup: `line ${place}`, mode: "lines+markers", hoverinfo: "text", cliponaxis: false,
    visible: place < MOST_LINES ? true : "legendonly",
    line: { color, width: 1.75 },
    marker: { color, symbol: SYMBOLS[place % SYMBOLS.length], size: points.length > 60 ? 4 : 7 },
  };
}

function asLines({ lines, revisions, layout }, width) {
  const every = Math.ceil(revisions.length / Math.max(2, width / 110 - 1));
  const ticks = Object.keys(revisions).map(Number).filter((place) => (revisions.length - 1 - place) % every === 0);
  const xaxis = { tickvals: ticks, ticktext: ticks.map((place) => short(revisions[place])), range: [-0.4, revisions.length - 0.6] };
  return [[...lines.flatMap(noiseAndChanges), ...lines.map(trace)], { ...layout, xaxis, showlegend: true }];
}

// At a single revision the series would hide one another, so they stand side by side.
function asBars({ lines }) {
  const column = (field) => lines.map(({ points }) => points[0][field]);
  const places = lines.map((_, place) => place);
  const margin = Math.max(0, 8 - lines.length) / 2 + 0.5;
  const bars = {
    type: "bar", x: places, y: column("y").map((share) => share ?? 0), hovertext: column("text"), customdata: column("href"),
    text: column("y").map(percent), textposition: "outside", cliponaxis: false,
    hoverinfo: "text", width: 0.55, marker: { color: COLOURS[0] },
  };
  const xaxis = { tickvals: places, ticktext: lines.map(({ name }) => name), range: [-margin, lines.length - 1 + margin] };
  return [[bars], { xaxis, yaxis: { tickformat: ".0%", range: [0, 1.04] } }];
}

async function draw(box) {
  const answer = await fetch(box.dataset.source);
  if (!answer.ok) throw new Error((await answer.json()).detail);
  const isTrend = box.dataset.chart === "trend";
  const chart = (isTrend ? trendChart : seriesChart)(await answer.json(), box.dataset);
  const [traces, layout] = isTrend && chart.revisions.length === 1 ? asBars(chart) : asLines(chart, box.clientWidth);
  await Plotly.newPlot(box, traces, {
    ...layout,
    margin: { l: 10, r: 24, t: 24, b: 10 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(box).fontFamily, size: 12 },
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: "#1b2230", font: { color: "#fff" } },
    legend: { orientation: "h", traceorder: "normal", yref: "container", y: 0, yanchor: "bottom" },
    xaxis: { ...layout.xaxis, showgrid: false, zeroline: false, automargin: true, fixedrange: true },
    yaxis: { ...layout.yaxis, zeroline: false, automargin: true, fixedrange: true, ticklabelstandoff: 6 },
  }, { displayModeBar: false, responsive: true });
  box.on("plotly_click", ({ points }) => location.assign(points[0].customdata));
}

for (const box of document.querySelectorAll("[data-chart]")) {
  draw(box)
    .catch((error) => (box.textContent = `The chart could not be drawn. ${error.message}`))
    .finally(() => (box.dataset.drawn = ""));
}
