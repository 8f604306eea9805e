// How numbers are worded.
/** @import { Series } from "../data/profile.js" */
/** @import { Amount } from "../model/selection.js" */
import { LASTING_TYPES } from "../data/profile.js";

const GROUPED = new Intl.NumberFormat("en");

/** @type {[number, string][]} */
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]];

/** @param {number} count */
export function countText(count) {
  return GROUPED.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${countText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} nanoseconds */
export function durationText(nanoseconds) {
  const unit = TIME_UNITS.find(([scale]) => nanoseconds >= scale);
  if (!unit) return `${Math.round(nanoseconds)} ns`;
  const value = nanoseconds / unit[0];
  return `${value.toFixed(value < 10 ? 2 : 1)} ${unit[1]}`;
}

/**
 * @param {Amount} part
 * @param {Amount} whole
 */
export function percentText(part, whole) {
  return `${(whole.weight && 100 * part.weight / whole.weight).toFixed(2)}%`;
}

/**
 * What one item of a series is called.
 * @param {Series | undefined} series
 */
export function itemNoun(series) {
  if (series?.areEstimates) return "estimate";
  return LASTING_TYPES.get(series?.type ?? "") ?? "sample";
}

/**
 * Such as "412 samples, 412.0 ms".
 * @param {Amount} amount
 * @param {Series | undefined} series
 */
export function amountText({ count, weight }, series) {
  const weighed = series?.countsTime ? durationText(weight) : counted(weight, "event");
  return `${counted(count, itemNoun(series))}${count ? `, ${weighed}` : ""}`;
}
