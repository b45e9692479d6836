// What plotly draws for a view of a study. Explorer, in explorer.js, holds the view.

const COLOURS = [
  ...["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"],
  ...["#f0e442", "#332288", "#882255", "#99dd88", "#8c5a2b", "#ffb3a7"],
];
const BASELINES = {
  nearest_rule: { dash: "dash", symbol: "square-open" },
  hopfield: { dash: "dot", symbol: "x-thin-open" },
};
const MOST_TICKS = 12;
const NO_VALUE = "#bbb"; // The cell has runs, but they give no value, as when all of them diverged.
// It lies behind a heat map, and shows where nothing was run. Any plain colour could be read as a result.
const HATCHING = {
  source: `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg">
      <pattern id="lines" width="8" height="8" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
        <path d="M4 0V8" stroke="#ccc"/>
      </pattern>
      <rect width="100%" height="100%" fill="url(#lines)"/>
    </svg>`,
  )}`,
  ...{ xref: "paper", yref: "paper", x: 0, y: 1, sizex: 1, sizey: 1, sizing: "stretch", layer: "below" },
};

/** Plotly reads a few tags in its labels, and a user's name must stay text. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A heat map needs two axes of a grid. Along listed or sampled points there are dots instead. */
function isHeatMap({ x, y }) {
  return Boolean(y) && !x.scattered && !y.scattered;
}

/** A heat map spaces uneven values evenly, so that every cell can be pointed at. */
function isToScale(view, axis) {
  return isHeatMap(view) ? axis.regular : axis.numbers !== null;
}

function positions(view, axis) {
  return isToScale(view, axis) ? axis.numbers : axis.texts.map((text) => axis.labels.indexOf(text));
}

/** In single precision, since an axis that spans only rounding errors cannot be drawn. */
function height(view, name, cell) {
  return Math.fround(view.value(name, cell));
}

/** A function that gives the x and y at which a cell is drawn. */
function placer(view) {
  const [across, up] = [view.x, view.y].map((axis) => axis && positions(view, axis));
  return (cell, name) => [across[cell[view.x.dim]], up ? up[cell[view.y.dim]] : height(view, name, cell)];
}

/** What each trace shows: a column, its label and its cells. */
function seriesOf(view) {
  const { x, y, cell, variable, variant } = view;
  const along = (axis, from) => axis.texts.map((_, index) => from.with(axis.dim, index));
  if (y) {
    const rows = y.dim === x.dim ? [cell] : along(y, cell);
    return [{ name: variable.name, label: variable.name, cells: rows.flatMap((row) => along(x, row)) }];
  }
  const apart = variant && variant !== x;
  const series = (apart ? along(variant, cell) : [cell]).map((from, index) => ({
    name: variable.name,
    label: apart ? variant.texts[index] : variable.name,
    cells: along(x, from),
  }));
  if (["ideal", "recognised"].includes(variable.name) && view.columns.has("nearest_rule")) {
    // Each variant may have its own tolerance, so this rule's rates are the chosen variant's.
    const whose = apart ? ` (at ${variant.texts[cell[variant.dim]]})` : "";
    series.push({ name: "nearest_rule", label: `nearest_rule${whose}`, cells: along(x, cell) });
    series.push({ name: "hopfield", label: "hopfield", cells: along(x, cell) });
  }
  return series;
}

function curve(view, { name, label, cells }, index) {
  const values = (column) => cells.map((cell) => height(view, column, cell));
  const y = values(name);
  const [array, arrayminus] = ["high", "low"].map((end) =>
    values(`${name}_${end}`).map((bound, place) => Math.abs(bound - y[place])),
  );
  const joined = view.x.numbers && !view.x.scattered && !view.variable.classes;
  const baseline = name === view.variable.name ? null : BASELINES[name];
  return {
    x: positions(view, view.x),
    y,
    name: plain(label),
    mode: !joined ? "markers" : cells.length > 60 ? "lines" : "lines+markers",
    error_y: { array, arrayminus, symmetric: false, thickness: 1, width: 0 },
    marker: baseline ? { color: "#555", size: 9, symbol: baseline.symbol } : { color: COLOURS[index % COLOURS.length], size: 8 },
    line: baseline ? { dash: baseline.dash, width: 1 } : {},
    hovertext: cells.map((cell) => `${plain(label)}: ${view.reading(name, cell)}`),
    hoverinfo: "text",
  };
}

/** A map's colour axis, and the place of each value on it. */
function colouring({ name, isShare, classes, none }, values) {
  if (classes) {
    const entries = [["none", "#f4f1ea"], ...classes.map((value, index) => [String(value), COLOURS[index]])];
    if (classes.length === COLOURS.length) entries.push(["other", "#444"]);
    return {
      shades: values.map((value) => (Number.isNaN(value) ? NaN : [none, ...classes, value].indexOf(value))),
      colorscale: entries.flatMap(([, colour], index) => [index, index + 1].map((edge) => [edge / entries.length, colour])),
      cmin: -0.5,
      cmax: entries.length - 0.5,
      colorbar: { tickvals: [...entries.keys()], ticktext: entries.map(([label]) => label) },
    };
  }
  if (name === "lyapunov") {
    // As in the figures: centred on 0, linear near it and logarithmic beyond. -inf is the floor.
    const stretch = (exponent) => Math.asinh(exponent / 0.03);
    const most = stretch(values.filter(Number.isFinite).reduce((widest, value) => Math.max(widest, Math.abs(value)), 0.03));
    const ticks = [-10, -1, -0.1, -0.03, 0, 0.03, 0.1, 1, 10];
    return {
      shades: values.map((exponent) => Math.max(stretch(exponent), -most)),
      colorscale: [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]],
      cmin: -most,
      cmax: most,
      colorbar: { tickvals: ticks.map(stretch), ticktext: ticks.map(String) },
    };
  }
  return { shades: values, colorscale: "Viridis", ...(isShare && { cmin: 0, cmax: 1 }) };
}

/** The cells in their shades, and over them in grey those that have runs but no value. */
function heatMap(view, cells, shades) {
  const [x, y] = [positions(view, view.x), positions(view, view.y)];
  const inRows = (values) => y.map((_, row) => values.slice(row * x.length, (row + 1) * x.length));
  const traces = [{ type: "heatmap", x, y, z: inRows(shades), coloraxis: "coloraxis", hoverinfo: "none" }];
  const gaps = cells.map((cell, index) => (Number.isNaN(shades[index]) && view.value("runs", cell) > 0 ? 1 : NaN));
  if (gaps.includes(1)) {
    const colorscale = [[0, NO_VALUE], [1, NO_VALUE]];
    traces.push({ type: "heatmap", x, y, z: inRows(gaps), colorscale, showscale: false, hoverinfo: "skip" });
  }
  return traces;
}

function map(view, { name, cells }) {
  const { shades, ...coloraxis } = colouring(view.variable, cells.map((cell) => view.value(name, cell)));
  coloraxis.colorbar = { ...coloraxis.colorbar, title: { text: plain(name), side: "right" }, thickness: 12 };
  if (isHeatMap(view)) return { coloraxis, data: heatMap(view, cells, shades) };
  const place = placer(view);
  const [x, y] = [0, 1].map((side) => cells.map((cell) => place(cell)[side]));
  const gap = (cell) => (view.value("runs", cell) > 0 ? NO_VALUE : "transparent");
  const color = shades.map((shade, index) => (Number.isNaN(shade) ? gap(cells[index]) : shade));
  const marker = { color, coloraxis: "coloraxis", size: 9, line: { color: "#666", width: 0.5 } };
  return { coloraxis, data: [{ x, y, marker, mode: "markers", hoverinfo: "none" }] };
}

function axisLayout(view, axis) {
  const { symbol, meaning, labels, log } = axis;
  const written = plain(symbol).replace(/^(.)_(\w+)$/u, "$1<sub>$2</sub>");
  const title = { text: meaning === symbol ? written : `${written}: ${plain(meaning)}` };
  if (isToScale(view, axis)) return { title, type: log ? "log" : "linear" };
  const tickvals = [...labels.keys()].filter((index) => index % Math.ceil(labels.length / MOST_TICKS) === 0);
  return { title, type: "linear", tickvals, ticktext: tickvals.map((index) => plain(labels[index])) };
}

/** The traces and the layout, with a ring around the chosen cell. */
function figureOf(view, series) {
  const { variable, zoom } = view;
  const { data, coloraxis } = view.y ? map(view, series[0]) : { data: series.map((one, index) => curve(view, one, index)) };
  const values = { title: { text: plain(variable.name) }, ...(variable.isShare && { range: [-0.04, 1.04] }) };
  const common = { zeroline: false, automargin: true, exponentformat: "power", showgrid: !isHeatMap(view) };
  const [xaxis, yaxis] = [axisLayout(view, view.x), view.y ? axisLayout(view, view.y) : values].map((axis, side) => ({
    ...common,
    ...axis,
    ...(zoom && { range: [...zoom[side]] }),
  }));
  const [xanchor, yanchor] = placer(view)(view.cell, variable.name);
  const size = { xsizemode: "pixel", ysizemode: "pixel", x0: -8, x1: 8, y0: -8, y1: 8 };
  const ring = (color, width) => ({ type: "circle", xanchor, yanchor, ...size, line: { color, width } });
  const layout = {
    xaxis,
    yaxis,
    coloraxis,
    shapes: Number.isFinite(yanchor) ? [ring("#fff", 4), ring("#000", 2)] : [],
    margin: { l: 50, r: 10, t: 28, b: 45 },
    font: { size: 13 },
    showlegend: series.length > 1,
    legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
    images: isHeatMap(view) ? [{ ...HATCHING }] : [],
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
  };
  return { data, layout };
}
