// What plotly draws for a view of a study. Explorer, in explorer.js, holds the view.

const COLOURS = [
  "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
  "#f0e442", "#332288", "#882255", "#99dd88", "#8c5a2b", "#ffb3a7",
];
const BASELINES = {
  nearest_rule: { dash: "dash", symbol: "square-open" },
  hopfield: { dash: "dot", symbol: "x-thin-open" },
};
const MOST_TICKS = 12;
const MOST_MARKERS = 60; // on one line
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
  xref: "paper",
  yref: "paper",
  x: 0,
  y: 1,
  sizex: 1,
  sizey: 1,
  sizing: "stretch",
  layer: "below",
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
  return isToScale(view, axis) ? axis.numbers : axis.evenPlaces;
}

/** In single precision, since an axis that spans only rounding errors cannot be drawn. */
function height(view, name, cell) {
  return Math.fround(view.value(name, cell));
}

/** A function that gives the x and y at which a cell is drawn. */
function placer(view) {
  const across = positions(view, view.x);
  if (!view.y) return (cell, name) => [across[cell[view.x.dim]], height(view, name, cell)];
  const up = positions(view, view.y);
  return (cell) => [across[cell[view.x.dim]], up[cell[view.y.dim]]];
}

/** What each trace shows: a column, its label and its cells. A curve also has a `key` and a colour. */
function seriesOf(view) {
  const { x, y, cell, variable, variant } = view;
  // All cells that differ from one only along this axis.
  const along = (axis, from) => axis.texts.map((_, index) => from.with(axis.dim, index));
  if (y) {
    const rows = y.dim === x.dim ? [cell] : along(y, cell);
    return [{ name: variable.name, label: variable.name, cells: rows.flatMap((row) => along(x, row)) }];
  }
  const perVariant = variant && variant !== x;
  const series = (perVariant ? along(variant, cell) : [cell]).map((from, index) => ({
    name: variable.name,
    label: perVariant ? variant.texts[index] : variable.name,
    key: perVariant ? `variant.${variant.texts[index]}` : variable.name,
    colour: COLOURS[index % COLOURS.length],
    cells: along(x, from),
  }));
  if (["ideal", "recognised"].includes(variable.name) && view.columns.has("nearest_rule")) {
    // Each variant may have its own tolerance, so this rule's rates are the chosen variant's.
    const whose = perVariant ? ` (at ${variant.texts[cell[variant.dim]]})` : "";
    const labels = { nearest_rule: `nearest_rule${whose}`, hopfield: "hopfield" };
    for (const [name, label] of Object.entries(labels)) series.push({ name, label, key: name, colour: "#555555", cells: along(x, cell) });
  }
  // A lone curve has no legend by which to bring it back.
  return series.map((one) => ({ ...one, isHidden: series.length > 1 && view.hidden.includes(one.key) }));
}

function isJoined({ x, variable }) {
  return Boolean(x.numbers) && !x.scattered && !variable.classes;
}

/** A mean's intervals are a band. A share's are bars, unless these would crowd. */
function hasBand(view) {
  return isJoined(view) && (!view.variable.isShare || view.x.texts.length > MOST_MARKERS);
}

function curve(view, { name, label, colour, cells, isHidden }) {
  const [y, low, high] = view.withInterval(name).map((column) => cells.map((cell) => height(view, column, cell)));
  const distanceTo = (bounds) => bounds.map((bound, place) => Math.abs(bound - y[place]));
  const bars = { array: distanceTo(high), arrayminus: distanceTo(low), symmetric: false, thickness: 1, width: 0 };
  const lineMode = cells.length > MOST_MARKERS ? "lines" : "lines+markers";
  const baseline = name === view.variable.name ? null : BASELINES[name];
  return {
    x: positions(view, view.x),
    y,
    name: plain(label),
    visible: isHidden ? "legendonly" : true,
    mode: isJoined(view) ? lineMode : "markers",
    error_y: { ...bars, visible: !hasBand(view) },
    marker: { color: colour, ...(baseline ? { size: 9, symbol: baseline.symbol } : { size: 8 }) },
    line: { color: colour, ...(baseline && { dash: baseline.dash, width: 1 }) },
    hovertext: cells.map((cell) => `${plain(label)}: ${view.reading(name, cell)}`),
    hoverinfo: "text",
  };
}

/** A curve's intervals, as an outline around each stretch of cells that have one. */
function band(view, { name, colour, cells }) {
  const across = positions(view, view.x);
  const stretches = [[]];
  const columns = view.withInterval(name);
  cells.forEach((cell, index) => {
    const [, low, high] = columns.map((column) => height(view, column, cell));
    if (Number.isFinite(low + high)) stretches.at(-1).push({ x: across[index], low, high });
    else if (stretches.at(-1).length) stretches.push([]);
  });
  const outline = (out, back) =>
    stretches.flatMap((ends) => [...ends.map((end) => end[out]), ...ends.map((end) => end[back]).reverse(), null]);
  // A stretch of one cell has no area, and its outline shows as a bar.
  const looks = { mode: "lines", fill: "toself", fillcolor: `${colour}2a`, line: { color: `${colour}66`, width: 1 } };
  return { x: outline("x", "x"), y: outline("low", "high"), ...looks, showlegend: false, hoverinfo: "skip" };
}

/** Markers for those values of a line without markers that have no neighbour to be joined to. */
function loneValues({ x, y, marker }) {
  const hasValue = (place) => Number.isFinite(y[place]);
  const places = [...y.keys()].filter((place) => hasValue(place) && !hasValue(place - 1) && !hasValue(place + 1));
  const looks = { mode: "markers", marker, showlegend: false, hoverinfo: "skip" };
  return { x: places.map((place) => x[place]), y: places.map((place) => y[place]), ...looks };
}

/** The curves come first, so that each one's trace has the index of its series. */
function curves(view, series) {
  const lines = series.map((one) => curve(view, one));
  const bare = lines.filter(({ mode, visible }) => mode === "lines" && visible === true);
  const lone = bare.map(loneValues).filter(({ x }) => x.length > 0);
  const banded = hasBand(view) ? series.filter(({ isHidden }) => !isHidden) : [];
  return { data: [...lines, ...lone, ...banded.map((one) => band(view, one))] };
}

/** A map's colour axis, and the place of each value on it. */
function colouring(variable, values) {
  if (variable.classes) return classColouring(variable, values);
  if (variable.isExponent) return exponentColouring(values, variable.linearUpTo);
  const range = variable.isShare ? { cmin: 0, cmax: 1 } : {};
  return { shades: values, colorscale: "Viridis", ...range };
}

/** A band for each `uncoloured` class, one for each listed period, regime or attractor, and one for all others. */
function classColouring({ classes, uncoloured, names, colours }, values) {
  const listed = [...uncoloured, ...classes];
  const inTurn = [...["#111", "#f4f1ea"].slice(2 - uncoloured.length), ...COLOURS]; // "diverged", then "none"
  const bands = listed.map((value, index) => [names[value] ?? String(value), colours[value] ?? inTurn[index]]);
  if (classes.length === COLOURS.length) bands.push(["other", "#444"]);
  const bandOf = (value) => [...listed, value].indexOf(value); // One that is not listed comes last.
  return {
    shades: values.map((value) => (Number.isNaN(value) ? NaN : bandOf(value))),
    colorscale: bands.flatMap(([, colour], index) => [index, index + 1].map((edge) => [edge / bands.length, colour])),
    cmin: -0.5,
    cmax: bands.length - 0.5,
    colorbar: { tickvals: [...bands.keys()], ticktext: bands.map(([label]) => label) },
  };
}

/** As in the figures: centred on 0, linear near it and logarithmic beyond. -inf is the floor. */
function exponentColouring(values, linearUpTo) {
  const stretch = (exponent) => Math.asinh(exponent / linearUpTo);
  const largest = values.filter(Number.isFinite).reduce((most, value) => Math.max(most, Math.abs(value)), linearUpTo);
  const end = stretch(largest);
  const firstPower = Math.ceil(Math.log10(2 * linearUpTo));
  const sizes = [linearUpTo, ...Array.from({ length: 8 }, (_, index) => Number(`1e${firstPower + index}`))];
  const ticks = [0, ...sizes.flatMap((size) => [-size, size])];
  return {
    shades: values.map((exponent) => Math.max(stretch(exponent), -end)),
    colorscale: [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]],
    cmin: -end,
    cmax: end,
    colorbar: { tickvals: ticks.map(stretch), ticktext: ticks.map(String) },
  };
}

/** The cells in their shades, and over them in grey those that have runs but no value. */
function heatMap(view, cells, shades) {
  const x = positions(view, view.x);
  const y = positions(view, view.y);
  const inRows = (values) => y.map((_, row) => values.slice(row * x.length, (row + 1) * x.length));
  const traces = [{ type: "heatmap", x, y, z: inRows(shades), coloraxis: "coloraxis", hoverinfo: "none" }];
  const gaps = cells.map((cell, index) => (Number.isNaN(shades[index]) && view.value("runs", cell) > 0 ? 1 : NaN));
  if (gaps.includes(1)) {
    const colorscale = [[0, NO_VALUE], [1, NO_VALUE]];
    traces.push({ type: "heatmap", x, y, z: inRows(gaps), colorscale, showscale: false, hoverinfo: "skip" });
  }
  return traces;
}

/** Named classes speak for themselves, and need the room on a phone. */
function valueTitle({ name, label, isNamed }) {
  return isNamed ? "" : plain(label ?? name);
}

/** A variable's colours over two axes, as a heat map or as dots. */
function colourMap(view, { name, cells }) {
  const { shades, ...coloraxis } = colouring(view.variable, cells.map((cell) => view.value(name, cell)));
  coloraxis.colorbar = { ...coloraxis.colorbar, title: { text: valueTitle(view.variable), side: "right" }, thickness: 12 };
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

/** The upright axis of curves. */
function valueLayout(variable) {
  const title = { text: valueTitle(variable) };
  if (variable.isShare) return { title, range: [-0.04, 1.04] };
  if (!variable.isNamed) return { title };
  return { title, tickvals: Object.keys(variable.names).map(Number), ticktext: Object.values(variable.names) };
}

/** The traces and the layout, with a ring around the chosen cell. */
function figureOf(view, series) {
  const { variable, zoom } = view;
  const { data, coloraxis } = view.y ? colourMap(view, series[0]) : curves(view, series);
  const common = { zeroline: false, automargin: true, exponentformat: "power", showgrid: !isHeatMap(view) };
  const xaxis = { ...common, ...axisLayout(view, view.x) };
  const yaxis = { ...common, ...(view.y ? axisLayout(view, view.y) : valueLayout(variable)) };
  if (zoom) [xaxis.range, yaxis.range] = zoom.map((ends) => [...ends]); // Copies, since plotly writes to them.
  const [xanchor, yanchor] = placer(view)(view.cell, variable.name);
  const size = { xsizemode: "pixel", ysizemode: "pixel", x0: -8, x1: 8, y0: -8, y1: 8 };
  const ring = (color, width) => ({ type: "circle", xanchor, yanchor, ...size, line: { color, width } });
  const isOnHiddenCurve = series.some(
    ({ name, cells, isHidden }) => isHidden && name === variable.name && String(cells[view.cell[view.x.dim]]) === String(view.cell),
  );
  const layout = {
    xaxis,
    yaxis,
    coloraxis,
    shapes: Number.isFinite(yanchor) && !isOnHiddenCurve ? [ring("#fff", 4), ring("#000", 2)] : [],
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
