// Saving a chart's view as an image or as numbers. Neither has the curves that the reader has hidden.

// In CSS pixels. The image has `scale` times as many, and grows taller if its texts need the room.
const SLIDE = { width: 1120, height: 630, scale: 2, padding: 16, leastPlotHeight: 480, legendWidth: 260 };
const SLIDE_FONT = { family: "Verdana, Arial, sans-serif", size: 18 };
const LINE_SPACING = 1.35;

function download(view, extension, href) {
  const name = `${view.study}-${view.variable.name}${view.thinned ? "-thinned" : ""}.${extension}`;
  element("a", { download: name, href }).click();
}

/** The lines of a text within a width. A word is broken only if it is wider than a line. */
function wrapped(text, size, width) {
  const pen = element("canvas").getContext("2d");
  pen.font = `${size}px ${SLIDE_FONT.family}`;
  const fits = (line) => pen.measureText(line.trimEnd()).width <= width;
  const pieces = text.split(/(?<= )/).flatMap((word) => (fits(word) ? [word] : [...word]));
  const lines = [""];
  for (const piece of pieces) lines.push(...(fits(lines.at(-1) + piece) ? [lines.pop() + piece] : [piece]));
  return lines.map((line) => line.trimEnd());
}

/** The title, the slice and the notes, as lines with the height at which each ends. */
function headingOf(view, shown) {
  const drawn = [view.x, view.y ?? view.variant].map((axis) => axis?.dim);
  const slice = view.where(view.cell, view.axes.filter(({ dim }) => !drawn.includes(dim)));
  const notes = new Set([...shown.map(({ name }) => view.variableNamed(name).note), view.thinned]);
  const paragraphs = [[`${view.study}: ${view.variable.meaning}`, 24], [slice, 18], ...[...notes].map((note) => [note, 14])];
  let bottom = SLIDE.padding;
  return paragraphs
    .filter(([text]) => text)
    .flatMap(([text, size]) => wrapped(text, size, SLIDE.width - 2 * SLIDE.padding).map((line) => ({ line, size })))
    .map(({ line, size }) => ({ line, size, bottom: (bottom += Math.ceil(size * LINE_SPACING)) }));
}

/** The plot without its ring, and tall enough for the whole legend beside it. */
async function plotImage(view, shown, leastHeight) {
  const { data, layout } = figureOf(view, shown);
  const labels = shown.map(({ label }) => wrapped(label, SLIDE_FONT.size, SLIDE.legendWidth));
  labels.forEach((lines, index) => (data[index].name = lines.map(plain).join("<br>")));
  const margin = { l: 110, r: 30, t: 20, b: 80 };
  const legendHeight = (labels.flat().length + 1) * (SLIDE_FONT.size * LINE_SPACING + 4);
  const height = Math.ceil(Math.max(leastHeight, legendHeight + margin.t + margin.b));
  const slide = { ...layout, margin, font: { ...SLIDE_FONT }, shapes: [], legend: {}, showlegend: view.series.length > 1 };
  const src = await Plotly.toImage({ data, layout: slide }, { width: SLIDE.width, height, scale: SLIDE.scale });
  const image = element("img", { src });
  await image.decode();
  return image;
}

/** The heading is drawn above the plot, since plotly neither wraps its titles nor makes room for them. */
async function saveImage(view) {
  const shown = view.series.filter(({ isHidden }) => !isHidden);
  const heading = headingOf(view, shown);
  const top = heading.at(-1).bottom;
  const plot = await plotImage(view, shown, Math.max(SLIDE.height - top, SLIDE.leastPlotHeight));
  const canvas = element("canvas", { width: plot.width, height: plot.height + top * SLIDE.scale });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(plot, 0, top * SLIDE.scale);
  pen.scale(SLIDE.scale, SLIDE.scale);
  Object.assign(pen, { fillStyle: "#222", textBaseline: "bottom" });
  for (const { line, size, bottom } of heading) {
    pen.font = `${size}px ${SLIDE_FONT.family}`;
    pen.fillText(line, SLIDE.padding, bottom);
  }
  download(view, "png", canvas.toDataURL());
}

/** A field of a CSV file. As in the study's own tables, text that looks like a formula gets an apostrophe. */
function csvText(text) {
  return `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

/** The cells of the curves or the map that lie within the zoom. A cell without a value is never outside. */
function cellsInSight(view) {
  const place = placer(view);
  const isOutside = (at, side) => at < view.zoom[side][0] || at > view.zoom[side][1];
  const shown = view.series.filter(({ isHidden }) => !isHidden);
  // The baselines are columns of the variable's own cells, and give the rows only if they are alone.
  return shown
    .filter(({ name }) => name === shown[0].name)
    .flatMap(({ name, cells }) => cells.filter((cell) => !view.zoom || !view.inRangeUnits(place(cell, name)).some(isOutside)));
}

/** A row for each cell in sight, with every column but those of hidden curves. */
function saveNumbers(view) {
  const isHidden = (name) => {
    const curves = view.series.filter((one) => one.name === name);
    return curves.length > 0 && curves.every((one) => one.isHidden);
  };
  const dropped = view.variables.map(({ name }) => name).filter(isHidden).flatMap((name) => view.withInterval(name));
  const names = [...view.columns.keys()].filter((name) => !dropped.includes(name));
  const writers = names.map((name) => {
    if (view.variableNamed(name)?.isNamed) return (value) => csvText(view.variableNamed(name).names[value] ?? "");
    return (value) => rounded(value, 7).replace("NaN", "").replace("Infinity", "inf");
  });
  const rows = cellsInSight(view).map((cell) => [
    ...view.axes.map(({ numbers, texts, dim }) => (numbers ? texts[cell[dim]] : csvText(texts[cell[dim]]))),
    ...names.map((name, index) => writers[index](view.value(name, cell))),
  ]);
  const header = [...view.axes.map(({ name }) => name), ...names].map(csvText);
  const file = new Blob([header, ...rows].map((row) => `${row.join(",")}\n`), { type: "text/csv" });
  download(view, "csv", URL.createObjectURL(file));
}
