// A study's interactive chart: its controls, and what the reader has chosen to see.

const PLOTLY_CONFIG = { responsive: true, displayModeBar: false, showTips: false, doubleClick: "autosize", doubleClickDelay: 500 };

/** The values that `_column` in explorer.py packed. */
async function unpackColumn(column) {
  if (column.singles) return new Float32Array(await unpack(column.singles));
  const levels = new Float64Array(await unpack(column.levels));
  return Float64Array.from(new Uint8Array(await unpack(column.codes)), (code) => levels[code]);
}

function rounded(value, digits) {
  return Number.isInteger(value) ? String(value) : String(Number(value.toPrecision(digits)));
}

/** A field of a CSV file. As in the study's own tables, text that looks like a formula gets an apostrophe. */
function csvText(text) {
  return `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

function download(name, href) {
  element("a", { download: name, href }).click();
}

/**
 * A study's chart, with its controls. The view is a `variable`, drawn along the axis `x` as curves or
 * over `x` and `y` as a map, a `zoom`, and the chosen `cell`, which fixes the slice that is drawn.
 * A cell is an index per dimension. Each axis lies along one dimension, and `point` carries several.
 */
class Explorer {
  static async open(root) {
    const data = dataOf(root);
    const columns = new Map();
    for (const [name, column] of Object.entries(data.columns)) columns.set(name, await unpackColumn(column));
    const explorer = new Explorer(root, data, columns);
    await explorer.draw();
    explorer.listen();
    return explorer;
  }

  constructor(root, { study, axes, variables, opening, replay }, columns) {
    Object.assign(this, { root, study, axes, variables, replay, columns });
    for (const axis of axes) axis.labels = [...new Set(axis.texts)];
    this.dims = axes.filter((axis, index) => axis.dim === index);
    this.variant = this.axisNamed("variant");
    this.chart = root.querySelector(".chart");
    this.opening = opening;
    this.setView(new URLSearchParams());
    this.addControls();
  }

  axisNamed(name) {
    return this.axes.find((axis) => axis.name === name);
  }

  /** A column holds its cells in C order. */
  value(name, cell) {
    const offset = cell.reduce((sum, index, dim) => sum * this.dims[dim].texts.length + index, 0);
    return this.columns.get(name)?.[offset] ?? NaN;
  }

  /** A value in words, with its interval. */
  reading(name, cell) {
    const [value, low, high] = [name, `${name}_low`, `${name}_high`].map((column) => this.value(column, cell));
    if (Number.isNaN(value)) return "not defined";
    const className = this.variables.find((variable) => variable.name === name)?.names?.[value];
    if (className) return className;
    return rounded(value, 6) + (Number.isNaN(low) ? "" : ` [${rounded(low, 4)}, ${rounded(high, 4)}]`);
  }

  where(cell, axes = this.axes) {
    return axes.map(({ name, texts, dim }) => `${name} = ${texts[cell[dim]]}`).join(", ");
  }

  /** The view as the end of an address. */
  address() {
    const query = new URLSearchParams({ show: this.variable.name, x: this.x.name, y: this.y?.name ?? "" });
    for (const { name, texts, dim } of this.dims) query.set(`at.${name}`, texts[this.cell[dim]]);
    if (this.zoom) query.set("zoom", this.zoom.flat().join("_"));
    return `#${this.root.id}?${query}`;
  }

  /** Take the view from an address. Whatever that leaves out, or this chart lacks, is as at the opening. */
  setView(query) {
    const find = (list, key) => list.find(({ name }) => name === query.get(key)) ?? list.find(({ name }) => name === this.opening[key]);
    this.variable = find(this.variables, "show");
    this.x = find(this.axes, "x");
    this.y = query.get("y") === "" ? undefined : find(this.axes, "y");
    if (this.y === this.x) this.y = undefined;
    this.cell = this.dims.map(({ name, texts, start }) => {
      const index = texts.indexOf(query.get(`at.${name}`));
      return index < 0 ? start : index;
    });
    const ends = query.get("zoom")?.split("_").map(Number) ?? [];
    this.zoom = ends.length === 4 && ends.every(Number.isFinite) ? [ends.slice(0, 2), ends.slice(2)] : null;
  }

  /** Every change that the reader makes comes through here. */
  change(view) {
    Object.assign(this, view);
    history.replaceState(null, "", this.address());
    this.draw();
  }

  addControls() {
    // `choose` says how the view changes when an option is chosen.
    const add = (row, name, label, options, choose) => {
      const select = element("select", { name }, ...options.map(([value, text]) => new Option(text, value)));
      select.onchange = () => this.change(choose(select.value));
      this.root.querySelector(`.controls.${row}`).append(element("label", {}, label, select));
      return select;
    };
    const variables = this.variables.map(({ name, meaning }) => [name, `${name}: ${meaning}`]);
    const axes = this.axes.map(({ name }) => [name, name]);
    this.viewSelects = [
      add("view", "variable", "Show", variables, (name) => ({
        variable: this.variables.find((variable) => variable.name === name),
        zoom: this.y ? this.zoom : null,
      })),
      add("view", "x", "Across", axes, (name) => {
        const x = this.axisNamed(name);
        return { x, y: x === this.y ? this.x : this.y, zoom: null };
      }),
      add("view", "y", "Up", [["", "its value (curves)"], ...axes], (name) => {
        const y = this.axisNamed(name);
        if (y !== this.x) return { y, zoom: null };
        return this.y ? { x: this.y, y, zoom: null } : {}; // The two axes of a map swap places.
      }),
    ];
    this.cellSelects = this.dims.map(({ name, texts, dim }) =>
      add("cell", name, name, [...texts.entries()], (index) => ({ cell: this.cell.with(dim, Number(index)) })),
    );
    const actions = {
      "zoom-in": () => this.zoomBy(2),
      "zoom-out": () => this.zoomBy(1 / 2),
      reset: () => this.change({ zoom: null }),
      image: () => this.saveImage(),
      csv: () => this.saveNumbers(),
    };
    for (const button of this.root.querySelectorAll(".controls button")) button.onclick = actions[button.name];
  }

  listen() {
    const pointedAt = ({ points: [{ curveNumber, pointNumber }] }) => {
      const { name, cells } = this.series[curveNumber];
      if (!isHeatMap(this)) return { cell: cells[pointNumber], name };
      const [row, column] = pointNumber;
      return { cell: cells[row * this.x.texts.length + column], name };
    };
    this.chart.on("plotly_hover", (event) => {
      const { cell, name } = pointedAt(event);
      this.showReadout(cell, name);
    });
    this.chart.on("plotly_unhover", () => this.showReadout(this.cell));
    this.chart.on("plotly_relayout", (changed) => {
      if (changed["xaxis.autorange"] || changed["yaxis.autorange"]) this.change({ zoom: null });
      else if (Object.keys(changed).some((key) => key.includes("axis.range"))) this.change({ zoom: this.ranges() });
    });
    // Both clicks of a double click also arrive as single ones. The first is undone, and the second ignored.
    let cellsAtPresses = [];
    let doubled = false;
    this.chart.addEventListener("pointerdown", () => {
      cellsAtPresses = [cellsAtPresses.at(-1), this.cell];
      doubled = false;
    });
    this.chart.on("plotly_click", (event) => {
      if (!doubled) this.change({ cell: pointedAt(event).cell });
    });
    this.chart.on("plotly_doubleclick", () => {
      doubled = true;
      this.change({ cell: cellsAtPresses[0] ?? this.cell, zoom: null });
    });
  }

  ranges() {
    return [[...this.chart.layout.xaxis.range], [...this.chart.layout.yaxis.range]];
  }

  /** Plotly gives the range of a logarithmic axis in powers of ten. */
  inRangeUnits(place) {
    const { xaxis, yaxis } = this.chart.layout;
    return [xaxis, yaxis].map(({ type }, side) => (type === "log" ? Math.log10(place[side]) : place[side]));
  }

  /** About the chosen cell, so that a finger or the keyboard can reach any part of a map. */
  zoomBy(factor) {
    const chosen = this.inRangeUnits(placer(this)(this.cell, this.variable.name));
    const zoom = this.ranges().map(([from, to], side) => {
      const middle = Number.isFinite(chosen[side]) ? chosen[side] : (from + to) / 2;
      const half = (to - from) / 2 / factor;
      return [middle - half, middle + half];
    });
    this.change({ zoom });
  }

  draw() {
    [this.variable, this.x, this.y].forEach((chosen, index) => (this.viewSelects[index].value = chosen?.name ?? ""));
    this.cellSelects.forEach((select, dim) => (select.value = this.cell[dim]));
    this.showReadout(this.cell);
    this.root.querySelector(".replay").textContent = this.replayCall();
    this.series = seriesOf(this);
    const { data, layout } = figureOf(this, this.series);
    return Plotly.react(this.chart, data, layout, PLOTLY_CONFIG);
  }

  /** List all of a cell's values beside the chart. */
  showReadout(cell, marked = this.variable.name) {
    this.root.querySelector(".where").textContent = this.where(cell);
    const rows = ["runs", ...this.variables.map(({ name }) => name)].flatMap((name) => {
      const className = name === marked ? "shown" : "";
      return [element("dt", { className }, name), element("dd", { className }, this.reading(name, cell))];
    });
    this.root.querySelector(".readout dl").replaceChildren(...rows);
  }

  replayCall() {
    const { path, classes } = this.replay;
    const selection = this.dims.map(({ selections, dim }) => selections[this.cell[dim]]);
    const own = classes[this.variant ? this.cell[this.variant.dim] : 0];
    return [
      "import adnn",
      "",
      `runs = adnn.open_results(${path})`,
      `record = runs.sel({${[...selection.filter(Boolean), "'trial': 0"].join(", ")}})`,
      `orbit = adnn.replay(record${own ? `, variant=${own}` : ""})`,
    ].join("\n");
  }

  /** The view without its ring, and with a title that says which slice it is. */
  async saveImage() {
    const { data, layout } = figureOf(this, this.series);
    const drawn = [this.x, this.y ?? this.variant].map((axis) => axis?.dim);
    const slice = this.where(this.cell, this.axes.filter(({ dim }) => !drawn.includes(dim)));
    const title = { text: plain(`${this.study}: ${this.variable.meaning}`), subtitle: { text: plain(slice) }, y: 0.95 };
    const slide = { ...layout, title, shapes: [], font: { size: 18 }, margin: { t: 120 } };
    const image = await Plotly.toImage({ data, layout: slide }, { format: "png", width: 1120, height: 630, scale: 2 });
    download(`${this.study}-${this.variable.name}.png`, image);
  }

  /** Every column, for the cells that are in sight. */
  saveNumbers() {
    const place = placer(this);
    const ranges = this.ranges();
    const isOutside = (at, [from, to]) => at < from || at > to; // A cell without a value is never outside.
    const isInSight = (cell) =>
      !this.inRangeUnits(place(cell, this.variable.name)).some((at, side) => isOutside(at, ranges[side]));
    const own = this.series.filter(({ name }) => name === this.variable.name);
    const cells = own.flatMap((one) => one.cells).filter((cell) => !this.zoom || isInSight(cell));
    const names = [...this.columns.keys()];
    const rows = cells.map((cell) => [
      ...this.axes.map(({ numbers, texts, dim }) => (numbers ? texts[cell[dim]] : csvText(texts[cell[dim]]))),
      ...names.map((name) => rounded(this.value(name, cell), 7).replace("NaN", "").replace("Infinity", "inf")),
    ]);
    const header = [...this.axes.map(({ name }) => name), ...names].map(csvText);
    const file = new Blob([header, ...rows].map((row) => `${row.join(",")}\n`), { type: "text/csv" });
    download(`${this.study}-${this.variable.name}.csv`, URL.createObjectURL(file));
  }
}
