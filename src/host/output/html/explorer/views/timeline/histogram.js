// The layer that shows how much of the chosen event there was over time.
/** @import { Profile, Series } from "../../data/profile.js" */
/** @import { Search } from "../../model/search.js" */
/** @import { Scale } from "./scale.js" */
import { SITE_KERNEL } from "../../data/stacks.js";
import { piece } from "../../ui/dom.js";
import { counted, itemNoun } from "../../ui/figures.js";
import { colorOf } from "../../ui/palette.js";
import { ALL_TRACKS, binOf, binnedWeights, coverage, itemsNear, itemsOn } from "./coverage.js";

const LEAST_BAR = 2; // pixels

export class HistogramLayer {
  /**
   * @param {Profile} profile
   * @param {Series} event
   * @param {Search} search
   * @param {Scale} scale
   * @param {number} height
   */
  constructor(profile, event, search, scale, height) {
    this.profile = profile;
    this.event = event;
    this.search = search;
    this.scale = scale;
    this.height = height;
    /** What fills a thread's track: all of the time, or else the most that any thread has. */
    this.full = event.countsTime ? 1 : fullestBin(event, scale);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} track
   */
  draw(context, track) {
    const { event, search, scale, height } = this, { flags } = this.profile.stacks;
    const measure = event.countsTime ? coverage : binnedWeights;
    const items = itemsOn(event, track), all = measure(event, items, scale);
    const matches = (/** @type {number} */ item) => search.hasStack[event.stack[item]];
    const inKernel = (/** @type {number} */ item) => flags[event.stack[item]] & SITE_KERNEL;
    const full = track === ALL_TRACKS ? Math.max(this.full, ...all) : this.full;

    // Each part is drawn over the one before, from the same base.
    const parts = new Map([
      [event.type === "sample" ? "plot-user" : event.type, all],
      ["plot-kernel", measure(event, items.filter((i) => inKernel(i) || matches(i)), scale)],
      ["plot-match", measure(event, items.filter(matches), scale)],
    ]);
    for (const [color, amounts] of parts) {
      context.fillStyle = colorOf(color);
      amounts.forEach((amount, x) => {
        if (!amount) return;
        const whole = Math.max(Math.min(all[x] / full, 1) * (height - 2), LEAST_BAR);
        const bar = whole * amount / all[x];
        context.fillRect(x, height - bar, 1, bar);
      });
    }
  }

  /**
   * @param {number} track
   * @param {number} x
   */
  describe(track, x) {
    const { profile, event } = this, items = itemsNear(event, track, this.scale, x);
    if (!items.length || (event.type !== "sample" && track !== ALL_TRACKS)) return [];
    /** @type {Map<string, number>} */
    const weights = new Map();
    for (const item of items) {
      const name = profile.nameOf(event, item);
      weights.set(name, (weights.get(name) ?? 0) + event.weight[item]);
    }
    const [name] = [...weights].reduce((most, next) => next[1] > most[1] ? next : most);
    return [piece("", `${counted(items.length, itemNoun(event))}, most in `, piece("name", name))];
  }
}

/**
 * A track's items are in the order of time, so those of a bin follow one another.
 * @param {Series} series
 * @param {Scale} scale
 */
function fullestBin(series, scale) {
  let most = 0;
  for (const items of series.itemsOfTrack) {
    let last = NaN, sum = 0;
    for (const item of items) {
      const bin = binOf(series, item, scale);
      sum = series.weight[item] + (bin === last ? sum : 0);
      last = bin;
      if (bin >= 0) most = Math.max(most, sum);
    }
  }
  return most;
}
