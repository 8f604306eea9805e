// Converts between times and the pixels of a track.
/** @import { Span } from "../../data/profile.js" */

const TICK_ROOM = 90; // pixels

export class Scale {
  /**
   * @param {Span} span
   * @param {number} width
   */
  constructor([from, to], width) {
    this.from = from;
    this.to = to;
    this.width = width;
    this.perPixel = (to - from) / width;
  }

  /** @param {number} time */
  xOf(time) {
    return (time - this.from) / this.perPixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + x * this.perPixel;
  }

  /**
   * The same with no more digits than a pixel can tell, so that --time stays short. An edge is
   * rounded outward, to keep what lies on it.
   * @param {number} x
   */
  roundTimeAt(x) {
    const unit = 10 ** Math.max(Math.floor(Math.log10(this.perPixel)), 0);
    if (x <= 0) return Math.floor(this.from / unit) * unit;
    if (x >= this.width) return Math.ceil(this.to / unit) * unit;
    return Math.round(this.timeAt(x) / unit) * unit;
  }

  /** Round times for the axis. */
  get ticks() {
    const least = Math.max(TICK_ROOM * this.perPixel, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const first = Math.ceil(this.from / step), count = Math.floor(this.to / step) - first + 1;
    return Array.from({ length: count }, (_, i) => (first + i) * step);
  }
}
