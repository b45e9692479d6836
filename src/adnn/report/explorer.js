const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const BASELINES = { nearest_rule: "dash", hopfield: "dot" };
const NO_AXIS = -1;
const MOST_TICKS = 12;

/** Plotly reads a few tags in its labels, and a user's name must stay text. */
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function rounded(value, digits) {
  return Number.isInteger(value) ? String(value) : String(Number(value.toPrecision(digits)));
}

/** The values that explorer._column packed. */
async function unpackColumn(column) {
  if (column.singles) return new Float32Array(await unpack(column.singles));
  const levels = new Float64Array(await unpack(column.levels));
  return Float64Array.from(new Uint8Array(await unpack(column.codes)), (code) => levels[code]);
}

/**
 * A study's rates as a map over two dimensions, or as curves along one.
 * A cell is an index per dimension. `this.cell` is the chosen one: it fixes the slice that is drawn.
 */
class Explorer {
  static async open(root) {
    const data = dataOf(root);
    const columns = new Map();
    for (const [name, column] of Object.entries(data.columns)) columns.set(name, await unpackColumn(column));
    const explorer = new Explorer(root, data, columns);
    await explorer.draw();
    explorer.listen();
  }

  constructor(root, data, columns) {
    Object.assign(this, { root, columns, dims: data.dims, variables: data.variables, replay: data.replay });
    this.chart = root.querySelector(".chart");
    this.kind = this.dims.length - 1;
    this.variant = this.dims.findIndex((dim) => dim.name === "variant");
    this.cell = this.dims.map((dim) => dim.start);
    const swept = [...this.dims.keys()]
      .filter((dim) => dim !== this.kind && dim !== this.variant && this.size(dim) > 1)
      .sort((one, other) => this.size(other) - this.size(one));
    const numeric = swept.filter((dim) => this.dims[dim].numbers);
    this.x = numeric[0] ?? swept[0] ?? this.kind;
    this.y = numeric.slice(1).find((dim) => this.size(dim) > 2) ?? NO_AXIS;
    this.variable = this.variables.find(({ name }) => name === (this.y === NO_AXIS ? "ideal" : "lyapunov"));
    this.addControls();
  }

  size(dim) {
    return this.dims[dim].texts.length;
  }

  value(name, cell) {
    return this.columns.get(name)[cell.reduce((offset, index, dim) => offset * this.size(dim) + index, 0)];
  }

  addControls() {
    const add = (row, name, label, options, chosen, choose) => {
      const select = element("select", { name }, ...options.map(([value, text]) => new Option(text, value)));
      select.value = chosen;
      select.onchange = () => {
        choose(select.value);
        this.draw();
      };
      this.root.querySelector(`.controls.${row}`).append(element("label", {}, label, select));
      return select;
    };
    const variables = this.variables.map(({ name, meaning }) => [name, `${name}: ${meaning}`]);
    add("view", "variable", "Show", variables, this.variable.name, (name) => {
      this.variable = this.variables.find((variable) => variable.name === name);
    });
    const dims = this.dims.map((dim, index) => [index, dim.name]);
    this.xSelect = add("view", "x", "Across", dims, this.x, (dim) => {
      if (Number(dim) === this.y) this.y = this.x;
      this.x = Number(dim);
    });
    this.ySelect = add("view", "y", "Up", [[NO_AXIS, "its value (curves)"], ...dims], this.y, (dim) => {
      if (Number(dim) !== this.x) this.y = Number(dim);
      else if (this.y !== NO_AXIS) [this.x, this.y] = [this.y, this.x];
    });
    this.cellSelects = this.dims.map((dim, index) =>
      add("cell", dim.name, dim.name, [...dim.texts.entries()], dim.start, (chosen) => {
        this.cell[index] = Number(chosen);
      }),
    );
  }

  listen() {
    const cellOf = ({ points: [point] }) => {
      if (this.y === NO_AXIS) return point.customdata;
      const [row, column] = point.pointNumber;
      return this.cell.with(this.x, column).with(this.y, row);
    };
    this.chart.on("plotly_hover", (event) => this.read(cellOf(event)));
    this.chart.on("plotly_unhover", () => this.read(this.cell));
    this.chart.on("plotly_click", (event) => {
      this.cell = [...cellOf(event)];
      this.draw();
    });
  }

  /** A map spaces uneven values evenly, so that every cell can be pointed at. */
  isToScale(dim) {
    return this.y === NO_AXIS ? this.dims[dim].numbers !== null : this.dims[dim].regular;
  }

  positions(dim) {
    return this.isToScale(dim) ? this.dims[dim].numbers : [...this.dims[dim].texts.keys()];
  }

  axis(dim) {
    const { symbol, meaning, texts, log } = this.dims[dim];
    const written = plain(symbol).replace(/^(.)_(\w+)$/u, "$1<sub>$2</sub>");
    const title = { text: meaning === symbol ? written : `${written}: ${plain(meaning)}` };
    const common = { title, zeroline: false, automargin: true, exponentformat: "power" };
    if (this.isToScale(dim)) return { ...common, type: log ? "log" : "linear" };
    const tickvals = this.positions(dim).filter((index) => index % Math.ceil(texts.length / MOST_TICKS) === 0);
    return { ...common, type: "linear", tickvals, ticktext: tickvals.map((index) => plain(texts[index])) };
  }

  line(name, cell) {
    const cells = this.positions(this.x).map((_, index) => cell.with(this.x, index));
    const values = (column) => cells.map((one) => this.value(column, one));
    const trace = { x: this.positions(this.x), y: values(name), customdata: cells, hoverinfo: "none" };
    const joined = cells.length > 60 ? "lines" : "lines+markers";
    trace.mode = this.dims[this.x].numbers ? joined : "markers";
    if (this.columns.has(`${name}_low`) && name === this.variable.name) {
      const [array, arrayminus] = ["high", "low"].map((end) =>
        values(`${name}_${end}`).map((bound, index) => Math.abs(bound - trace.y[index])),
      );
      trace.error_y = { array, arrayminus, symmetric: false, thickness: 1, width: 0 };
    }
    return trace;
  }

  curves() {
    const { name } = this.variable;
    const apart = this.variant !== NO_AXIS && this.variant !== this.x;
    const traces = (apart ? this.dims[this.variant].texts : [name]).map((text, index) => ({
      ...this.line(name, apart ? this.cell.with(this.variant, index) : this.cell),
      name: plain(text),
      marker: { color: COLOURS[index % COLOURS.length], size: 8 },
    }));
    if (name === "ideal" || name === "recognised") {
      // Each variant may have its own tolerance, so these are the chosen variant's.
      const whose = apart ? ` (at ${plain(this.dims[this.variant].texts[this.cell[this.variant]])})` : "";
      for (const [baseline, dash] of Object.entries(BASELINES)) {
        const marker = { color: "#555", size: 9, symbol: dash === "dot" ? "x-thin-open" : "square-open" };
        const label = baseline === "nearest_rule" ? baseline + whose : baseline;
        traces.push({ ...this.line(baseline, this.cell), name: label, marker, line: { dash, width: 1 } });
      }
    }
    const range = this.variable.isShare ? { range: [-0.04, 1.04] } : {};
    return {
      traces: traces.filter((trace) => trace.y.some(Number.isFinite)),
      yaxis: { title: { text: plain(name) }, automargin: true, ...range },
      chosen: this.value(name, this.cell),
    };
  }

  map() {
    const { name, isShare } = this.variable;
    const [x, y] = [this.positions(this.x), this.positions(this.y)];
    let z = y.map((_, row) => x.map((_, column) => this.value(name, this.cell.with(this.x, column).with(this.y, row))));
    const colorbar = { title: { text: plain(name), side: "right" }, thickness: 12 };
    let scale = { colorscale: "Viridis", ...(isShare ? { zmin: 0, zmax: 1 } : {}) };
    if (name === "lyapunov") {
      // As in the figures: centred on 0, linear near it and logarithmic beyond. -inf is the floor.
      const stretch = (exponent) => Math.asinh(exponent / 0.03);
      const finite = z.flat().filter(Number.isFinite);
      const most = stretch(finite.reduce((widest, exponent) => Math.max(widest, Math.abs(exponent)), 0.03));
      z = z.map((row) => row.map((exponent) => Math.max(stretch(exponent), -most)));
      const ticks = [-10, -1, -0.1, -0.03, 0, 0.03, 0.1, 1, 10];
      Object.assign(colorbar, { tickvals: ticks.map(stretch), ticktext: ticks.map(String) });
      scale = { colorscale: [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]], zmin: -most, zmax: most };
    }
    return {
      traces: [{ type: "heatmap", x, y, z, colorbar, hoverinfo: "none", ...scale }],
      yaxis: this.axis(this.y),
      chosen: y[this.cell[this.y]],
    };
  }

  draw() {
    [this.xSelect.value, this.ySelect.value] = [this.x, this.y];
    this.cellSelects.forEach((select, dim) => (select.value = this.cell[dim]));
    const isMap = this.y !== NO_AXIS;
    const { traces, yaxis, chosen } = isMap ? this.map() : this.curves();
    const xaxis = this.axis(this.x);
    const layout = {
      xaxis: { ...xaxis, showgrid: !isMap },
      yaxis: { ...yaxis, showgrid: !isMap },
      shapes: Number.isFinite(chosen) ? [this.ring(chosen, isMap)] : [],
      margin: { l: 50, r: 10, t: 28, b: 45 },
      font: { size: 13 },
      showlegend: !isMap,
      legend: { orientation: "h", yanchor: "bottom", y: 1.02 },
      plot_bgcolor: isMap ? "#bbb" : "#fff",
      hovermode: "closest",
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      uirevision: `${this.x} ${this.y} ${isMap || this.variable.name}`, // A zoom lasts while the axes do.
    };
    this.read(this.cell);
    return Plotly.react(this.chart, traces, layout, { responsive: true, displayModeBar: false });
  }

  ring(y, isMap) {
    const x = this.positions(this.x)[this.cell[this.x]];
    const size = { xsizemode: "pixel", ysizemode: "pixel", x0: -8, x1: 8, y0: -8, y1: 8 };
    return { type: "circle", xanchor: x, yanchor: y, ...size, line: { color: isMap ? "#ff7f0e" : "#222", width: 2 } };
  }

  read(cell) {
    const where = this.dims.map((dim, index) => `${dim.name} = ${dim.texts[cell[index]]}`);
    this.root.querySelector(".where").textContent = where.join(", ");
    const rows = ["runs", ...this.variables.map(({ name }) => name)].flatMap((name) => {
      const [value, low, high] = [name, `${name}_low`, `${name}_high`].map((column) =>
        this.columns.has(column) ? this.value(column, cell) : NaN,
      );
      const bounds = Number.isNaN(low) ? "" : ` [${rounded(low, 4)}, ${rounded(high, 4)}]`;
      const text = Number.isNaN(value) ? "not defined" : rounded(value, 6) + bounds;
      const className = name === this.variable.name ? "shown" : "";
      return [element("dt", { className }, name), element("dd", { className }, text)];
    });
    this.root.querySelector(".readout dl").replaceChildren(...rows);
    this.root.querySelector(".replay").textContent = this.call(cell);
  }

  call(cell) {
    const { path, stimuli, trials, classes } = this.replay;
    const { literals, count } = stimuli[this.dims[this.kind].texts[cell[this.kind]]];
    const point = this.dims.slice(0, -1).map((dim, index) => `${dim.name}=${dim.literals[cell[index]]}, `);
    const own = classes[this.variant === NO_AXIS ? 0 : cell[this.variant]];
    const more = count > literals.length ? ` and ${count - literals.length} more` : "";
    return [
      `runs = adnn.open_results(${path})`,
      `record = runs.sel(${point.join("")}stimulus=${literals[0]}, trial=0)`,
      `orbit = adnn.replay(record${own ? `, variant=${own}` : ""})`,
      `# The cell pools ${literals.join(", ")}${more}, in ${trials > 1 ? `trials 0 to ${trials - 1}` : "trial 0"}.`,
    ].join("\n");
  }
}
