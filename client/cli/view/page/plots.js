// Scales, colours and the small plots.

// Each is spread evenly from the least value to the most.
const STOPS = {
  inferno: [[0, 0, 4], [50, 10, 94], [120, 28, 109], [188, 55, 84], [237, 105, 37],
    [251, 182, 26], [252, 255, 164]],
  viridis: [[68, 1, 84], [68, 58, 131], [49, 104, 142], [33, 145, 140], [53, 183, 121],
    [144, 215, 67], [253, 231, 37]],
  grey: [[0, 0, 0], [255, 255, 255]],
};

// 256 colours, as an ImageData has them.
export function paletteOf(name) {
  const stops = STOPS[name];
  const bytes = new Uint8ClampedArray(4 * 256).fill(255);
  for (let level = 0; level < 256; ++level) {
    const place = level / 255 * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    stops[below].forEach((from, part) => {
      bytes[4 * level + part] = from + (stops[below + 1][part] - from) * (place - below);
    });
  }
  return new Uint32Array(bytes.buffer);
}

// Between values, and shares from 0 to 1.
export function scaleOf(least, most, isLog, isWhole) {
  const range = most > least ? most - least : 1;
  // Counts are spread as log(1 + n) to either side of 0, and other values over four decades.
  const unit = isWhole ? 1 : range / 1e4;
  const [bend, unbend] = [Math.log1p, Math.expm1].map((curve) =>
    (isLog ? (value) => Math.sign(value) * curve(Math.abs(value)) : (value) => value));
  const [bottom, top] = [bend(least / unit), bend((least + range) / unit)];
  return {
    shareOf: (value) => (bend(value / unit) - bottom) / (top - bottom),
    valueAt: (share) => unbend(bottom + share * (top - bottom)) * unit,
    isWhole,
  };
}

export function shorten(value) {
  const power = Math.abs(value) < 1e4 ? 0 : Math.floor(Math.log10(Math.abs(value)) / 3);
  if (power > 4) return value.toExponential(1);
  const digits = power || Math.abs(value) < 1000 ? 3 : 4;
  return +(value / 1000 ** power).toPrecision(digits) + ["", "k", "M", "G", "T"][power];
}

export function colour(name) {
  return getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

// Clears it, and gives a context that counts in the page's pixels.
export function prepare(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "11px system-ui, sans-serif";
  return { context, width, height };
}

export function label(context, text, x, y, align = "left") {
  context.fillStyle = colour("dim");
  context.textAlign = align;
  context.fillText(text, x, y);
}

// Its counts are on a log scale, above the colours that their values get.
export function drawHistogram(canvas, sample, scale, palette) {
  const { context, width, height } = prepare(canvas);
  const counts = new Float64Array(64);
  const binOf = (value) => Math.floor(scale.shareOf(value) * counts.length);
  for (const value of sample) {
    // A whole number fills the bins up to the next, which would otherwise be gaps.
    const first = Math.min(Math.max(binOf(value), 0), counts.length - 1);
    const end = Math.min(scale.isWhole ? binOf(value + 1) : 0, counts.length);
    const bins = Math.max(end - first, 1);
    for (let bin = first; bin < first + bins; ++bin) counts[bin] += 1 / bins;
  }
  const top = Math.log1p(Math.max(...counts, 1));
  const floor = height - 26;
  const step = width / counts.length;
  const bytes = new Uint8Array(palette.buffer);
  counts.forEach((count, bin) => {
    const bar = Math.log1p(count) / top * floor;
    context.fillStyle = colour("accent");
    context.fillRect(bin * step, floor - bar, step - 1, bar);
    const level = 4 * Math.round(bin / (counts.length - 1) * 255);
    context.fillStyle = `rgb(${bytes.subarray(level, level + 3).join()})`;
    context.fillRect(bin * step, floor + 3, step + 1, 9);
  });
  ["left", "center", "right"].forEach((align, half) => {
    label(context, shorten(scale.valueAt(half / 2)), half / 2 * width, height - 2, align);
  });
}

// A sample for each second, the latest at the right.
export function drawRates(canvas, { frameRates, lossRates }, hasLabels = false) {
  const { context, width, height } = prepare(canvas);
  const seconds = Math.max(frameRates.length - 1, 20);
  const most = Math.max(...frameRates, ...lossRates, 1);
  const [ceiling, floor] = hasLabels ? [16, height - 15] : [2, height - 1];
  const xOf = (index) => width - (frameRates.length - 1 - index) / seconds * width;
  const yOf = (rate) => floor - rate / most * (floor - ceiling);
  context.fillStyle = colour("line");
  context.fillRect(0, floor, width, 1);
  context.strokeStyle = context.fillStyle = colour("accent");
  context.lineWidth = 1.5;
  context.beginPath();
  frameRates.forEach((rate, index) => context.lineTo(xOf(index), yOf(rate)));
  context.stroke();
  context.lineTo(width, floor);
  context.lineTo(xOf(0), floor);
  context.globalAlpha = 0.15;
  context.fill();
  context.globalAlpha = 1;
  context.fillStyle = colour("bad");
  lossRates.forEach((rate, index) => {
    // One in a million must show too.
    const bar = rate > 0 ? Math.max(floor - yOf(rate), 4) : 0;
    context.fillRect(xOf(index) - 3, floor - bar, 3, bar);
  });
  if (!hasLabels) return;
  label(context, shorten(most), 0, 10);
  label(context, `${seconds} s ago`, 0, height - 2);
  label(context, "now", width, height - 2, "right");
}
