// Starts the page: its contents, links, buttons, animations and charts.

/** The bytes that `packed` in embedding.py wrote. */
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
    const [white, black] = [0xffffffff, 0xff000000];
    new Uint32Array(image.data.buffer).set([...bits].map((bit) => (bit === "1" ? white : black)));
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

/** On a narrow screen the contents are folded, and fold again once a link is followed. */
function keepContentsInReach() {
  const contents = document.querySelector("nav details");
  const narrow = matchMedia("(max-width: 75rem)");
  const fold = () => (contents.open = !narrow.matches);
  narrow.onchange = fold;
  fold();
  contents.addEventListener("click", ({ target }) => {
    if (target.closest("a")) fold();
  });
}

/** Give each chart its view, and go to the place that the address names, unfolding it. */
async function followAddress(address, explorers) {
  address.read();
  await Promise.all(explorers.map((explorer) => explorer.followAddress()));
  const target = document.getElementById(address.place);
  target?.closest("details")?.setAttribute("open", "");
  target?.scrollIntoView();
}

/** The text is selected too, for a browser that keeps a page from the clipboard. */
async function copyText(button) {
  const text = button.nextElementSibling;
  getSelection().selectAllChildren(text);
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 2000);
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
  document.querySelectorAll(".copy").forEach((button) => (button.onclick = () => copyText(button)));
  const address = new Address();
  const explorers = [];
  const follow = () => followAddress(address, explorers);
  addEventListener("hashchange", follow);
  // A link to the address that is already shown changes no hash.
  addEventListener("click", ({ target }) => {
    if (target.closest("a")?.hash === location.hash) follow();
  });
  await follow(); // A claim need not wait for the charts.
  const roots = document.querySelectorAll(".explorer");
  if (roots.length) {
    const library = await unpack(document.getElementById("library").textContent);
    document.head.append(element("script", {}, new TextDecoder().decode(library)));
  }
  for (const root of roots) explorers.push(await Explorer.open(root, address));
  await follow();
  document.body.dataset.ready = "yes";
}

start();
