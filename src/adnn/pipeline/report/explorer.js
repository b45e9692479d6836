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

/** Four digits, or as many more as tell the ends apart. */
function intervalText(low, high) {
  const digits = [4, 5].find((count) => rounded(low, count - 1) !== rounded(high, count - 1)) ?? 6;
  return `[${rounded(low, digits)}, ${rounded(high, digits)}]`;
}

/**
 * A study's chart, with its controls. The view is a `variable`, drawn along the axis `x` as curves or
 * over `x` and `y` as a map, a `zoom`, the keys of the `hidden` curves, and the chosen `cell`, which
 * fixes the slice that is drawn. A cell is an index per dimension. Each axis lies along one dimension,
 * and `point` carries several.
 */
class Explorer {
  static async open(root, address) {
    const data = dataOf(root);
    const columns = new Map();
    for (const [name, column] of Object.entries(data.columns)) columns.set(name, await unpackColumn(column));
    const explorer = new Explorer(root, address, data, columns);
    await explorer.followAddress();
    explorer.listen();
    return explorer;
  }

  constructor(root, address, { study, axes, variables, opening, thinned, replay }, columns) {
    Object.assign(this, { root, address, study, axes, variables, opening, thinned, replay, columns });
    for (const axis of axes) {
      axis.labels = [...new Set(axis.texts)];
      const places = new Map(axis.labels.map((label, index) => [label, index]));
      axis.evenPlaces = axis.texts.map((text) => places.get(text));
    }
    this.dims = axes.filter((axis, index) => axis.dim === index);
    this.variant = this.axisNamed("variant");
    this.chart = root.querySelector(".chart");
    this.addControls();
  }

  axisNamed(name) {
    return this.axes.find((axis) => axis.name === name);
  }

  variableNamed(name) {
    return this.variables.find((variable) => variable.name === name);
  }

  /** A column holds its cells in C order. */
  value(name, cell) {
    const offset = cell.reduce((sum, index, dim) => sum * this.dims[dim].texts.length + index, 0);
    return this.columns.get(name)?.[offset] ?? NaN;
  }

  /** A variable's column, and those of its interval's ends. It has none if a user's measure has such a name. */
  withInterval(name) {
    const ends = [`${name}_low`, `${name}_high`];
    return [name, ...ends.map((end) => (this.variableNamed(end) ? null : end))];
  }

  /** A value in words, with its interval. */
  reading(name, cell) {
    const [value, low, high] = this.withInterval(name).map((column) => this.value(column, cell));
    if (Number.isNaN(value)) return "not defined";
    const className = this.variableNamed(name)?.names?.[value];
    if (className) return className;
    return rounded(value, 6) + (Number.isNaN(low + high) ? "" : ` ${intervalText(low, high)}`);
  }

  where(cell, axes = this.axes) {
    return axes.map(({ name, texts, dim }) => `${name} = ${texts[cell[dim]]}`).join(", ");
  }

  /** The view as a part of the address. */
  query() {
    const query = new URLSearchParams({ study: this.study, show: this.variable.name, x: this.x.name, y: this.y?.name ?? "" });
    for (const { name, texts, dim } of this.dims) query.set(`at.${name}`, texts[this.cell[dim]]);
    for (const key of this.hidden) query.append("hide", key);
    if (this.zoom) query.set("zoom", this.zoom.flat().join("_"));
    return query;
  }

  /** Draw the address's view, unless it is drawn already. */
  followAddress() {
    const before = this.variable && String(this.query());
    this.setView(this.address.viewOf(this.study));
    if (String(this.query()) === before) return;
    this.zoomsOnCell = false;
    return this.draw();
  }

  /** Whatever the query leaves out, or this chart lacks, is as at the opening. */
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
    this.hidden = query.getAll("hide");
    const ends = query.get("zoom")?.split("_").map(Number) ?? [];
    this.zoom = ends.length === 4 && ends.every(Number.isFinite) ? [ends.slice(0, 2), ends.slice(2)] : null;
  }

  /** Every change that the reader makes comes through here. */
  change(view) {
    Object.assign(this, view);
    this.address.keep(this.root.id, this.query());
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
        variable: this.variableNamed(name),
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
      add("cell", name, name, [...texts.entries()], (index) => ({
        cell: this.cell.with(dim, Number(index)),
        zoomsOnCell: this.zoomsOnCell || [this.x.dim, this.y?.dim].includes(dim),
      })),
    );
    const actions = {
      "zoom-in": () => this.zoomBy(2),
      "zoom-out": () => this.zoomBy(1 / 2),
      reset: () => this.change({ zoom: null }),
      image: () => saveImage(this),
      csv: () => saveNumbers(this),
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
      else if (Object.keys(changed).some((key) => key.includes("axis.range"))) this.change({ zoom: this.ranges(), zoomsOnCell: false });
    });
    // A click on the legend hides or shows curves.
    this.chart.on("plotly_restyle", () => {
      const hidden = this.series.filter((_, index) => this.chart.data[index].visible === "legendonly");
      this.change({ hidden: hidden.map(({ key }) => key) });
    });
    // Both clicks of a double click also arrive as single ones. The first is undone, and the second ignored.
    let cellsAtPresses = [];
    let doubled = false;
    this.chart.addEventListener("pointerdown", () => {
      cellsAtPresses = [cellsAtPresses.at(-1), this.cell];
      doubled = false;
    });
    this.chart.on("plotly_click", (event) => {
      if (doubled) return;
      this.change({ cell: pointedAt(event).cell, zoomsOnCell: true });
      this.revealReadout();
    });
    // The click that follows a tap would hit whatever `revealReadout` has moved under the finger.
    this.chart.addEventListener("touchend", (event) => {
      if (event.cancelable && event.target.closest(".draglayer")) event.preventDefault();
    });
    this.chart.on("plotly_doubleclick", () => {
      doubled = true;
      this.change({ cell: cellsAtPresses[0] ?? this.cell, zoom: null, zoomsOnCell: false });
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

  /**
   * About the middle. If the reader has chosen a cell since the last drag it is about that cell, so
   * that a finger or the keyboard can reach any part of a map.
   */
  zoomBy(factor) {
    const chosen = this.inRangeUnits(placer(this)(this.cell, this.variable.name));
    const zoom = this.ranges().map(([from, to], side) => {
      const middle = this.zoomsOnCell && Number.isFinite(chosen[side]) ? chosen[side] : (from + to) / 2;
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
      const title = this.variableNamed(name)?.meaning ?? "";
      return [element("dt", { className, title }, name), element("dd", { className }, this.reading(name, cell))];
    });
    this.root.querySelector(".readout dl").replaceChildren(...rows);
  }

  /** On a narrow screen the readout lies below the chart, and may be out of sight. */
  revealReadout() {
    const readout = this.root.querySelector(".readout");
    const isBelow = readout.getBoundingClientRect().top >= this.chart.getBoundingClientRect().bottom;
    if (isBelow) readout.querySelector("dd.shown").scrollIntoView({ block: "nearest" });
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
}
