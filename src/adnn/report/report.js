/** The bytes that packing.packed wrote. */
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).arrayBuffer();
}

function dataOf(root) {
  return JSON.parse(root.querySelector("script").textContent);
}

/** Strings among the children become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function playFilm(root) {
  const film = dataOf(root);
  const [button, slider] = root.querySelector(".player").children;
  const panels = [...root.querySelectorAll(".panel")];
  let timer = null;

  function paint(canvas, bits) {
    if (!canvas) return;
    const image = new ImageData(film.columns, film.rows);
    new Uint32Array(image.data.buffer).set([...bits].map((bit) => (bit === "1" ? 0xffffffff : 0xff000000)));
    Object.assign(canvas, { width: film.columns, height: film.rows });
    canvas.getContext("2d").putImageData(image, 0, 0);
  }
  function show(step) {
    slider.value = step;
    film.panels.forEach((panel, index) => {
      paint(panels[index].querySelector(".output"), panel.frames[step]);
      panels[index].querySelector(".step").textContent = panel.first_step + step;
    });
  }
  function play(playing) {
    clearInterval(timer);
    const advance = () => show((slider.valueAsNumber + 1) % film.panels[0].frames.length);
    timer = playing ? setInterval(advance, film.milliseconds) : null;
    button.textContent = playing ? "Pause" : "Play";
  }

  film.panels.forEach((panel, index) => {
    paint(panels[index].querySelector(".cue"), panel.cue);
    paint(panels[index].querySelector(".target"), panel.target);
  });
  slider.max = film.panels[0].frames.length - 1;
  button.onclick = () => play(timer === null);
  slider.oninput = () => {
    play(false);
    show(slider.valueAsNumber);
  };
  show(0);
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}

function keepContentsInReach() {
  const contents = document.querySelector("nav details");
  const narrow = matchMedia("(max-width: 62rem)");
  const fold = () => (contents.open = !narrow.matches);
  narrow.onchange = fold;
  fold();
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link) return;
    fold();
    const around = document.getElementById(link.hash.slice(1)).closest("details");
    if (around) around.open = true;
  });
}

function unfoldForPrint() {
  let unfolded = [];
  addEventListener("beforeprint", () => {
    unfolded = [...document.querySelectorAll("details[data-print]:not([open])")];
    unfolded.forEach((details) => (details.open = true));
  });
  addEventListener("afterprint", () => unfolded.forEach((details) => (details.open = false)));
}

async function start() {
  keepContentsInReach();
  unfoldForPrint();
  document.querySelectorAll(".film").forEach(playFilm);
  const explorers = document.querySelectorAll(".explorer");
  if (explorers.length) {
    const library = await unpack(document.getElementById("library").textContent);
    document.head.append(element("script", {}, new TextDecoder().decode(library)));
  }
  for (const root of explorers) await Explorer.open(root);
  document.body.dataset.ready = "yes";
}

start();
