// One film on a canvas, with window and level, zoom, pan, inversion and overlays.

import { createElement } from "../../static/dom.js";
import { emit } from "../../static/state.js";

const ARROW_OFFSETS = { ArrowLeft: [-12, 0], ArrowRight: [12, 0], ArrowUp: [0, -12], ArrowDown: [0, 12] };
const ZOOM_FACTORS = { "+": 1.25, "=": 1.25, "-": 0.8 };
const BLACK = 0xff000000;

export class Viewport {
  /** `width`, `level`, `zoom`, and the pan `x` and `y` in CSS pixels. It is kept in `sessionStorage`. */
  view = null;
  isInverted = false;
  /** While set, it gets the pointer's press, moves and release instead of the window and level. */
  tool = null;

  /** `info` is the result of `describe_film`. */
  constructor(info) {
    this.info = info;
    this.canvas = createElement("canvas", { tabIndex: 0, role: "img", ariaLabel: info.view });
    // The overlay covers exactly the film, so its children are positioned in percent.
    this.overlay = createElement("div", { className: "overlay" });
    this.caption = createElement("span", {}, info.view);
    this.levels = createElement("span", { className: "levels" });
    // The caption is below the film, where it cannot hide a side marker.
    const caption = createElement("figcaption", {}, this.caption, this.levels);
    this.element = createElement("figure", {}, createElement("div", {}, this.canvas, this.overlay), caption);
  }

  setFilm(film) {
    this.film = film;
    const stored = JSON.parse(sessionStorage.getItem(`sdr:view:${this.info.id}`));
    this.reset();
    this.update(stored);
    this.#bindInput();
    new ResizeObserver(() => this.update({ zoom: this.view.zoom })).observe(this.canvas.parentElement);
  }

  reset() {
    if (!this.film) return;
    const [low, high] = this.film.window;
    this.update({ width: Math.max(1, high - low), level: (low + high) / 2, zoom: 1, x: 0, y: 0 });
  }

  /** Merge `changes` into the view, and draw at the next frame. */
  update(changes) {
    if (!this.film) return;
    this.view = { ...this.view, ...changes };
    sessionStorage[`sdr:view:${this.info.id}`] = JSON.stringify(this.view);
    if (changes?.zoom) this.samples = null;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.canvas.clientWidth && this.canvas.clientHeight) this.#draw();
    });
  }

  /** A pointer event's position, in fractions of the film. */
  toFilmPoint({ clientX, clientY }) {
    const { left, top, width, height } = this.overlay.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((value) => Math.min(1, Math.max(0, value)));
  }

  #bindInput() {
    const { canvas } = this;
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.ondblclick = () => {
      this.reset();
      this.#move(1, 0, 0);
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      if (event.button === 0 && !event.shiftKey) this.tool?.(this, event);
    };
    canvas.onpointerup = (event) => this.tool?.(this, event);
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      const isPan = event.shiftKey || event.buttons !== 1;
      if (this.tool && !isPan) this.tool(this, event);
      else this.#drag(event.movementX, event.movementY, isPan);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const [x, y] = [event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2];
      this.#zoomBy(Math.exp(-event.deltaY / 500), x, y);
    };
    canvas.onkeydown = ({ key, shiftKey }) => {
      if (key in ARROW_OFFSETS) this.#drag(...ARROW_OFFSETS[key], shiftKey);
      if (key in ZOOM_FACTORS) this.#zoomBy(ZOOM_FACTORS[key], 0, 0);
    };
  }

  #move(zoom, x, y) {
    this.update({ zoom, x, y });
    emit("viewport-moved", { zoom, x, y });
  }

  #drag(dx, dy, isPan) {
    const { width, level, zoom, x, y } = this.view;
    if (isPan) return this.#move(zoom, x + dx, y + dy);
    // In proportion to the window, so that 8-bit and 16-bit films respond alike.
    this.update({ level: level + (dy * width) / 400, width: Math.max(1, width * Math.exp(dx / 250)) });
  }

  /** Zoom about a point, which is measured from the canvas's center. */
  #zoomBy(factor, x, y) {
    const zoom = Math.min(40, Math.max(0.5, this.view.zoom * factor));
    const ratio = zoom / this.view.zoom;
    this.#move(zoom, x + (this.view.x - x) * ratio, y + (this.view.y - y) * ratio);
  }

  #resample() {
    const { canvas, film, view } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    Object.assign(canvas, { width, height });
    this.scale = view.zoom * Math.min(width / film.width, height / film.height);
    const box = { width: film.width * this.scale, height: film.height * this.scale };
    box.left = (width - box.width) / 2 + view.x * devicePixelRatio;
    box.top = (height - box.height) / 2 + view.y * devicePixelRatio;
    for (const [name, value] of Object.entries(box)) this.overlay.style[name] = `${value / devicePixelRatio}px`;
    return film.sample(width, height, box.left, box.top, this.scale);
  }

  #draw() {
    this.samples ??= this.#resample();
    const { samples, view } = this;
    const image = new ImageData(this.canvas.width, this.canvas.height);
    const pixels = new Uint32Array(image.data.buffer);
    const [low, gain, flip] = [view.level - view.width / 2, 255 / view.width, this.isInverted ? 255 : 0];
    for (let i = 0; i < pixels.length; i++) {
      const gray = Math.min(255, Math.max(0, (samples[i] - low) * gain + 0.5)) ^ flip;
      pixels[i] = samples[i] < 0 ? BLACK : BLACK | (gray * 0x010101);
    }
    this.canvas.getContext("2d").putImageData(image, 0, 0);
    const [width, level, percent] = [view.width, view.level, 100 * this.scale].map(Math.round);
    this.levels.textContent = `W ${width} · L ${level} · ${percent}%`;
  }
}
