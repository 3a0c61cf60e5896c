// A frame's values as an image, or as a trace if they are one row, with zoom and a pointer.
import { describeValue } from "./frame.js";
import { colour, label, prepare, shorten } from "./plots.js";

// As an ImageData has them.
const HOLE_COLOURS = [0xffffe500, 0xff997f00];
const AXIS_WIDTH = 48;
const AXIS_HEIGHT = 20;

export class Picture {
  constructor(canvas, output) {
    Object.assign(this, { canvas, output, frame: null, pointer: null });
    this.fit();
    canvas.addEventListener("wheel", (event) => this.#zoomBy(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => this.#follow(event));
    canvas.addEventListener("pointerleave", () => this.#point(null));
    canvas.addEventListener("dblclick", () => this.fit());
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  // `centre` is in shares of the frame's width and height.
  fit() {
    Object.assign(this, { zoom: 1, centre: [0.5, 0.5] });
    this.#draw();
  }

  show(frame, scale, palette) {
    Object.assign(this, { frame, scale, palette });
    this.#draw();
  }

  // How large an element is on the page, and where the first lies.
  #placement() {
    const { columns, rows } = this.frame;
    const margin = rows === 1 ? AXIS_WIDTH : 0;
    const [width, height] = [this.canvas.clientWidth - margin, this.canvas.clientHeight];
    const size = this.zoom * Math.min(width / columns, rows === 1 ? Infinity : height / rows);
    const origin = [[width, columns], [height, rows]].map(([room, count], axis) => {
      const half = Math.min(room / size / count, 1) / 2;
      this.centre[axis] = Math.min(Math.max(this.centre[axis], half), 1 - half);
      return room / 2 - this.centre[axis] * count * size;
    });
    return { size, left: margin + origin[0], top: origin[1] };
  }

  #moveBy(across, down) {
    const { size } = this.#placement();
    this.centre[0] -= across / size / this.frame.columns;
    this.centre[1] -= down / size / this.frame.rows;
    this.#draw();
  }

  // What is under the pointer stays there.
  #zoomBy(event) {
    event.preventDefault();
    const { size, left, top } = this.#placement();
    const wanted = 1.25 ** -Math.sign(event.deltaY);
    const factor = Math.max(Math.min(wanted, Math.max(64 / size, 1)), 1 / this.zoom);
    this.zoom *= factor;
    const after = this.#placement();
    this.#moveBy(event.offsetX - (event.offsetX - left) * factor - after.left,
      event.offsetY - (event.offsetY - top) * factor - after.top);
  }

  #follow(event) {
    const before = this.pointer;
    this.#point([event.offsetX, event.offsetY]);
    if (event.buttons && before) this.#moveBy(event.offsetX - before[0], event.offsetY - before[1]);
  }

  #point(pointer) {
    this.pointer = pointer;
    this.output.textContent = "";
    if (!pointer || !this.frame) return;
    const { columns, rows } = this.frame;
    const { size, left, top } = this.#placement();
    const column = Math.floor((pointer[0] - left) / size);
    const row = rows === 1 ? 0 : Math.floor((pointer[1] - top) / size);
    if (column < 0 || column >= columns || row < 0 || row >= rows) return;
    this.output.textContent = describeValue(this.frame, row * columns + column);
  }

  #draw() {
    if (!this.frame || !this.canvas.clientWidth || !this.canvas.clientHeight) return;
    const surface = prepare(this.canvas);
    if (this.frame.rows === 1) this.#drawTrace(surface);
    else this.#drawImage(surface.context);
    this.#point(this.pointer);
  }

  // A pixel of the screen shows the highest value that it covers, so that no spot or hole vanishes.
  #drawImage(context) {
    const { values, isHole, columns, rows } = this.frame;
    const { size, left, top } = this.#placement();
    const { width, height } = this.canvas;
    const edges = (pixels, origin) => Int32Array.from({ length: pixels + 1 },
      (_, pixel) => Math.floor(((pixel + 0.5) / devicePixelRatio - origin) / size));
    const [across, down] = [edges(width, left), edges(height, top)];
    const image = context.createImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const hasHoles = isHole.length > 0;
    for (let y = 0; y < height; ++y) {
      const rowEnd = Math.min(Math.max(down[y + 1], down[y] + 1), rows);
      for (let x = 0; x < width; ++x) {
        const columnEnd = Math.min(Math.max(across[x + 1], across[x] + 1), columns);
        let most = -Infinity;
        let holes = 0;
        for (let row = Math.max(down[y], 0); row < rowEnd; ++row) {
          for (let column = Math.max(across[x], 0); column < columnEnd; ++column) {
            const index = row * columns + column;
            if (values[index] > most) most = values[index];
            if (hasHoles) holes |= isHole[index];
          }
        }
        if (holes) {
          pixels[y * width + x] = HOLE_COLOURS[((x + y) >> 3) & 1];
        } else if (most > -Infinity) {
          const share = Math.min(Math.max(this.scale.shareOf(most), 0), 1);
          pixels[y * width + x] = this.palette[Math.round(share * 255)];
        }
      }
    }
    context.putImageData(image, 0, 0);
  }

  #drawTrace({ context, width, height }) {
    const { values, isHole, columns } = this.frame;
    const { size, left } = this.#placement();
    const floor = height - AXIS_HEIGHT;
    const yOf = (share) => floor - Math.min(Math.max(share, 0), 1) * (floor - 8);
    const indexAt = (x) => Math.min(Math.max(Math.floor((x - left) / size), 0), columns - 1);
    for (let step = 0; step <= 4; ++step) {
      context.fillStyle = colour("line");
      context.fillRect(AXIS_WIDTH, Math.round(yOf(step / 4)), width, 1);
      const value = shorten(this.scale.valueAt(step / 4));
      label(context, value, AXIS_WIDTH - 6, yOf(step / 4) + 4, "right");
      const x = AXIS_WIDTH + step / 4 * (width - AXIS_WIDTH);
      label(context, indexAt(x), x, height - 4, step === 4 ? "right" : "center");
    }
    context.beginPath();
    context.strokeStyle = colour("accent");
    context.fillStyle = colour("hole");
    const stride = Math.max(size, 1);
    for (let x = AXIS_WIDTH; x < width; x += stride) {
      const first = indexAt(x + (size > 1 ? size / 2 : 0));
      const end = size > 1 ? first + 1 : Math.max(indexAt(x + 1) + 1, first + 1);
      if (isHole.subarray(first, end).includes(1)) {
        context.fillRect(x, floor - 6, stride, 6);
        context.stroke();
        context.beginPath();
        continue;
      }
      const covered = values.subarray(first, end).filter(Number.isFinite);
      for (const pick of covered.length ? [Math.min, Math.max] : []) {
        const value = covered.reduce((one, other) => pick(one, other));
        context.lineTo(size > 1 ? left + (first + 0.5) * size : x, yOf(this.scale.shareOf(value)));
      }
    }
    context.stroke();
  }
}
