// Where the items of a series fall on a track's pixels.
/** @import { Series } from "../../data/profile.js" */
/** @import { Scale } from "./scale.js" */

export const ALL_TRACKS = -1;

const REACH = 2; // pixels to either side of the pointer
export const BIN_WIDTH = 3;

/**
 * @param {Series} series
 * @param {number} track
 */
export function itemsOn(series, track) {
  return track === ALL_TRACKS ? series.itemsOfTrack.flat() : series.itemsOfTrack[track];
}

/**
 * @param {Series} series
 * @param {number} track
 * @param {Scale} scale
 * @param {number} x
 */
export function itemsNear(series, track, scale, x) {
  const from = scale.timeAt(x - REACH), to = scale.timeAt(x + 1 + REACH);
  return itemsOn(series, track).filter(
    (item) => series.time[item] >= from && series.time[item] - series.duration(item) <= to);
}

/**
 * For a series that counts time: how much of each pixel's time the items fill, where 1 is all of
 * it. An item fills the time up to its end, so a sample that stands for many is as wide as they.
 * @param {Series} series
 * @param {number[]} items
 * @param {Scale} scale
 */
export function coverage(series, items, scale) {
  const filled = new Float64Array(scale.width);
  for (const item of items) {
    const end = Math.min(scale.xOf(series.time[item]), scale.width);
    const start = Math.max(scale.xOf(series.time[item] - Math.max(series.weight[item], 1)), 0);
    for (let x = Math.floor(start); x < end; x++)
      filled[x] += Math.min(end, x + 1) - Math.max(start, x);
  }
  return filled;
}

/**
 * The bin that an item is in, or NaN.
 * @param {Series} series
 * @param {number} item
 * @param {Scale} scale
 */
export function binOf(series, item, scale) {
  const x = scale.xOf(series.time[item]);
  return x >= 0 && x <= scale.width ? Math.floor(Math.min(x, scale.width - 1) / BIN_WIDTH) : NaN;
}

/**
 * For any other series: at each pixel, the weight of the items in its bin.
 * @param {Series} series
 * @param {number[]} items
 * @param {Scale} scale
 */
export function binnedWeights(series, items, scale) {
  const bins = new Float64Array(Math.ceil(scale.width / BIN_WIDTH));
  for (const item of items) {
    const bin = binOf(series, item, scale);
    if (bin >= 0) bins[bin] += series.weight[item];
  }
  return new Float64Array(scale.width).map((_, x) => bins[Math.floor(x / BIN_WIDTH)]);
}
