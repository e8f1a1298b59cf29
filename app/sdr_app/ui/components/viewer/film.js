// A film's stored values, and their resampling to the screen at full depth.

import { sendRequest } from "../../static/server.js";

export class Film {
  static async fetch(path, signal) {
    const response = await sendRequest(path, { signal });
    return new Film(JSON.parse(response.headers.get("X-Film")), new Uint16Array(await response.arrayBuffer()));
  }

  constructor({ width, height, window }, values) {
    Object.assign(this, { width, height, window });
    this.levels = [{ width, height, values }];
  }

  /** Mipmap level `n`: the mean over squares of 2 ** n pixels. It prevents moiré from anti-scatter grid lines. */
  getLevel(n) {
    if (this.levels[n]) return this.levels[n];
    const { width: stride, height: rows, values: fine } = this.getLevel(n - 1);
    const [width, height] = [stride >> 1, rows >> 1];
    const values = new Uint16Array(width * height);
    for (let y = 0, out = 0; y < height; y++) {
      for (let x = 0, index = 2 * y * stride; x < width; x++, index += 2) {
        values[out++] = (fine[index] + fine[index + 1] + fine[index + stride] + fine[index + stride + 1] + 2) >> 2;
      }
    }
    this.levels[n] = { width, height, values };
    return this.levels[n];
  }

  /** Bilinear samples for a screen on which the film's corner is at (left, top). -1 lies outside the film. */
  sample(screenWidth, screenHeight, left, top, scale) {
    const reduction = Math.min(1 / scale, this.width, this.height);
    const n = Math.max(0, Math.floor(Math.log2(reduction)));
    const { width, height, values } = this.getLevel(n);
    const columns = computeTaps(screenWidth, left, scale * 2 ** n, width);
    const rows = computeTaps(screenHeight, top, scale * 2 ** n, height);
    const samples = new Float32Array(screenWidth * screenHeight).fill(-1);
    for (const row of rows) {
      const [above, below, out] = [row.near * width, row.far * width, row.index * screenWidth];
      for (const { index, near, far, weight } of columns) {
        const upper = values[above + near] + (values[above + far] - values[above + near]) * weight;
        const lower = values[below + near] + (values[below + far] - values[below + near]) * weight;
        samples[out + index] = upper + (lower - upper) * row.weight;
      }
    }
    return samples;
  }
}

/** Along one axis: the two film pixels under each screen pixel that the film covers. */
function computeTaps(screenSize, origin, scale, size) {
  const taps = [];
  for (let index = 0; index < screenSize; index++) {
    const position = (index + 0.5 - origin) / scale;
    if (position < 0 || position >= size) continue;
    const center = Math.max(0, position - 0.5);
    const near = Math.floor(center);
    taps.push({ index, near, far: Math.min(near + 1, size - 1), weight: center - near });
  }
  return taps;
}
