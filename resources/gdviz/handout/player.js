// Plays a handout's scenes. It only copies tiles of pictures that gdviz drew: see export/handout/tiles.py.
"use strict";

const SECONDS_A_FRAME = 0.11;
const SECONDS_A_FIRST_STEP = 0.36;
const MOST_DECODED = 12; // Atlases of one view. A phone's browser reloads a page that takes too much memory.

class View {
  constructor(element, data, grid) {
    this.element = element;
    this.canvas = element.querySelector("canvas");
    this.still = element.querySelector("img");
    this.atlases = data.atlases;
    this.grid = grid;
    this.columns = Number(this.still.getAttribute("width")) / grid.tile;
    this.rows = Number(this.still.getAttribute("height")) / grid.tile;
    let tiles = new Int32Array(this.columns * this.rows);
    this.frames = data.changes.map((runs) => {
      tiles = tiles.slice();
      for (let i = 0; i < runs.length; i += 3) {
        for (let k = 0; k < runs[i + 2]; k++) tiles[runs[i] + k] = runs[i + 1] + k;
      }
      return tiles;
    });
    this.release();
  }

  release() {
    this.decoded = new Map();
    this.painted = null;
    this.canvas.width = this.canvas.height = 1;
    this.element.classList.remove("painted");
  }

  atlas(index) {
    const loading = this.decoded.get(index) || new Promise((resolve) => {
      const image = new Image();
      image.onload = () => resolve(image);
      image.onerror = () => resolve(null);
      image.src = this.atlases[index];
    });
    this.decoded.delete(index);
    this.decoded.set(index, loading);
    if (this.decoded.size > MOST_DECODED) this.decoded.delete(this.decoded.keys().next().value);
    return loading;
  }

  // Resolves to a function that paints the frame, so that all views of a scene can change together.
  async prepare(frame) {
    const { tile, margin, columns } = this.grid;
    const tiles = this.frames[frame], before = this.painted, cell = tile + 2 * margin, count = columns * columns;
    const places = [...tiles.keys()].filter((place) => !before || before[place] !== tiles[place]);
    const needed = [...new Set(places.map((place) => Math.floor(tiles[place] / count)))];
    const images = new Map(await Promise.all(needed.map(async (index) => [index, await this.atlas(index)])));
    return () => {
      if (!before) {
        this.canvas.width = this.columns * tile;
        this.canvas.height = this.rows * tile;
      }
      const context = this.canvas.getContext("2d");
      if (!context || [...images.values()].includes(null)) return;
      for (const place of places) {
        const at = tiles[place] % count;
        context.drawImage(
          images.get(Math.floor(tiles[place] / count)),
          (at % columns) * cell + margin, Math.floor(at / columns) * cell + margin, tile, tile,
          (place % this.columns) * tile, Math.floor(place / this.columns) * tile, tile, tile,
        );
      }
      this.painted = tiles;
      this.element.classList.add("painted");
    };
  }
}

class Player {
  constructor(figure) {
    const data = JSON.parse(figure.querySelector("script").textContent);
    this.figure = figure;
    this.steps = data.steps;
    this.singleSteps = data.singleSteps;
    this.wording = data.wording;
    this.views = [...figure.querySelectorAll(".views .view")].map((each, i) => new View(each, data.views[i], data.grid));
    this.last = this.steps.length - 1;
    this.frame = 0;
    this.visible = true;
    this.painting = false;
    this.timer = null;
    this.slider = figure.querySelector("input");
    this.counter = figure.querySelector("output");
    this.button = figure.querySelector(".play");
    this.button.addEventListener("click", () => this.toggle());
    figure.querySelector(".views").addEventListener("click", () => this.toggle());
    figure.querySelector(".back").addEventListener("click", () => this.seek(this.frame - 1));
    figure.querySelector(".forward").addEventListener("click", () => this.seek(this.frame + 1));
    this.slider.addEventListener("input", () => this.seek(Number(this.slider.value)));
    // On iOS only the thumb can be dragged, and a touch elsewhere on the track does nothing.
    for (const kind of ["touchstart", "touchmove"]) {
      this.slider.addEventListener(kind, (event) => this.touch(event), { passive: false });
    }
    new IntersectionObserver((entries) => this.watch(entries[entries.length - 1].isIntersecting)).observe(figure);
    this.show(0);
  }

  get playing() {
    return this.timer !== null;
  }

  watch(visible) {
    this.visible = visible;
    if (!visible) this.pause();
    this.paint();
  }

  touch(event) {
    event.preventDefault();
    const box = this.slider.getBoundingClientRect(), thumb = 20;
    this.seek(Math.round((event.targetTouches[0].clientX - box.left - thumb / 2) / (box.width - thumb) * this.last));
  }

  seek(frame) {
    this.pause();
    this.show(Math.max(0, Math.min(frame, this.last)));
  }

  toggle() {
    if (this.playing) return this.pause();
    this.label(true);
    this.advance(this.frame === this.last ? 0 : this.frame + 1);
  }

  advance(frame) {
    this.show(frame);
    if (frame === this.last) return this.pause();
    const seconds = this.steps[frame] < this.singleSteps ? SECONDS_A_FIRST_STEP : SECONDS_A_FRAME;
    this.timer = setTimeout(() => this.advance(frame + 1), 1000 * seconds);
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.label(false);
  }

  label(playing) {
    this.figure.classList.toggle("playing", playing);
    this.button.setAttribute("aria-label", playing ? this.wording.pause : this.wording.play);
  }

  show(frame) {
    this.frame = frame;
    this.slider.value = frame;
    this.slider.style.setProperty("--done", frame / Math.max(this.last, 1));
    this.counter.textContent = this.wording.step.replace("#", this.steps[frame].toLocaleString("en"));
    this.slider.setAttribute("aria-valuetext", this.counter.textContent);
    this.paint();
  }

  // One frame is prepared at a time, and those that were asked for meanwhile give way to the latest.
  async paint() {
    if (this.painting) return;
    const frame = this.frame, visible = this.visible;
    this.painting = true;
    this.figure.setAttribute("aria-busy", "true");
    if (visible && (frame > 0 || this.views[0].painted)) {
      for (const paint of await Promise.all(this.views.map((view) => view.prepare(frame)))) paint();
    } else {
      for (const view of this.views) view.release();
    }
    this.painting = false;
    this.figure.setAttribute("aria-busy", "false");
    if (frame !== this.frame || visible !== this.visible) this.paint();
  }

  // How many pixels of its height are on screen.
  get shown() {
    const box = this.figure.getBoundingClientRect();
    return Math.min(box.bottom, window.innerHeight) - Math.max(box.top, 0);
  }
}

const players = [...document.querySelectorAll("figure.player")].map((figure) => new Player(figure));
document.documentElement.classList.add("scripted");

// The keys go to the scene that has the focus, if it is on screen, or else to the one that shows most.
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const onScreen = players.filter((each) => each.shown > 0).sort((one, other) => other.shown - one.shown);
  const focused = onScreen.find((each) => each.figure.contains(event.target));
  const player = focused || onScreen[0];
  if (!player) return;
  const control = event.target.closest("button, summary");
  const box = control && control.getBoundingClientRect();
  if (event.key === "ArrowRight") player.seek(player.frame + 1);
  else if (event.key === "ArrowLeft") player.seek(player.frame - 1);
  else if (event.key === "Home" && focused) player.seek(0);
  else if (event.key === "End" && focused) player.seek(player.last);
  else if (event.key === " " && !(box && box.bottom > 0 && box.top < window.innerHeight)) player.toggle();
  else return;
  event.preventDefault();
});
