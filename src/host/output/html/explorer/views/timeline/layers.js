// What is drawn on a track. A new kind of data takes a Layer, and a line in makeLayers().
/** @import { Profile, Series } from "../../data/profile.js" */
/** @import { Store } from "../../model/state.js" */
/** @import { Child } from "../../ui/dom.js" */
/** @import { Scale } from "./scale.js" */
import { LASTING_TYPES } from "../../data/profile.js";
import { clamp, piece } from "../../ui/dom.js";
import { durationText } from "../../ui/figures.js";
import { colorOf } from "../../ui/palette.js";
import { itemText, kindText } from "../items.js";
import { arrowLayer } from "./arrows.js";
import { ALL_TRACKS, coverage, itemsNear, itemsOn } from "./coverage.js";
import { HistogramLayer } from "./histogram.js";
import { StatesLayer } from "./states.js";

export const PLOT_HEIGHT = 22;
const LANE_HEIGHT = 5, STATES_HEIGHT = 14;
const MARK_SIZE = 5, LINES_OF_A_SERIES = 3;

/**
 * `track` is an index of the profile's tracks, or ALL_TRACKS.
 * @typedef {object} Layer
 * @property {(context: CanvasRenderingContext2D, track: number) => void} draw
 * @property {(track: number, x: number) => Child[]} describe gives lines for a tooltip
 */

/**
 * The series that have a lane beneath each thread's samples.
 * @param {Profile} profile
 */
export function laneSeries(profile) {
  return profile.series.filter(({ type }) => LASTING_TYPES.has(type));
}

/**
 * The series that are drawn as flags.
 * @param {Profile} profile
 */
export function markSeries(profile) {
  return profile.series.filter((series) => !profile.events.includes(series));
}

/**
 * Where a track has its thread's states: beneath all else, or else in the place of samples.
 * @param {Profile} profile
 */
function statesPlace(profile) {
  const top = profile.events.length ? PLOT_HEIGHT + LANE_HEIGHT * laneSeries(profile).length : 2;
  return { top: top + 2, height: STATES_HEIGHT, overall: PLOT_HEIGHT };
}

/** @param {Profile} profile */
export function trackHeight(profile) {
  const { top, height } = statesPlace(profile);
  return profile.schedule.isKnown ? top + height + 5
    : PLOT_HEIGHT + 2 + LANE_HEIGHT * laneSeries(profile).length;
}

/**
 * From the back to the front.
 * @param {Store} store
 * @param {Scale} scale
 * @param {number[]} order the tracks, from the top
 * @returns {Layer[]}
 */
export function makeLayers({ profile, selection: { event }, search, state }, scale, order) {
  const place = statesPlace(profile);
  return [
    ...event ? [new HistogramLayer(profile, event, search, scale, PLOT_HEIGHT)] : [],
    ...laneSeries(profile).map((series, lane) =>
      laneLayer(profile, series, scale, PLOT_HEIGHT + lane * LANE_HEIGHT)),
    new StatesLayer(profile, scale, state.delay, place),
    arrowLayer(profile.schedule, scale, order, place.top + place.height / 2),
    ...markSeries(profile).map((series) => markLayer(profile, series, scale)),
  ];
}

/**
 * The longest few items near a pixel.
 * @param {Profile} profile
 * @param {Series} series
 * @param {number[]} items
 */
function describeItems(profile, series, items) {
  const longest = items.sort((a, b) => series.weight[b] - series.weight[a]);
  const lines = longest.slice(0, LINES_OF_A_SERIES).map((item) => piece("",
    piece(`key ${series.type}`, kindText(series)),
    series.duration(item) ? ` ${durationText(series.duration(item))}: ` : ": ",
    piece("name", itemText(profile, series, item))));
  const more = items.length - lines.length;
  return [...lines, more > 0 && piece("faint", `and ${more} more`)];
}

/**
 * A bar for each call or wait. A pixel that they fill only in part is paler.
 * @param {Profile} profile
 * @param {Series} series
 * @param {Scale} scale
 * @param {number} y
 * @returns {Layer}
 */
function laneLayer(profile, series, scale, y) {
  return {
    draw(context, track) {
      if (track === ALL_TRACKS) return;
      context.fillStyle = colorOf(series.type);
      coverage(series, itemsOn(series, track), scale).forEach((share, x) => {
        if (!share) return;
        context.globalAlpha = Math.min(0.4 + 0.6 * share, 1);
        context.fillRect(x, y + 1, 1, LANE_HEIGHT - 1);
      });
      context.globalAlpha = 1;
    },
    describe(track, x) {
      if (track === ALL_TRACKS) return [];
      return describeItems(profile, series, itemsNear(series, track, scale, x));
    },
  };
}

/**
 * A flag for each marker or loss, as long as it lasted.
 * @param {Profile} profile
 * @param {Series} series
 * @param {Scale} scale
 * @returns {Layer}
 */
function markLayer(profile, series, scale) {
  return {
    draw(context, track) {
      const drawn = new Set();
      context.fillStyle = colorOf(series.type);
      for (const item of itemsOn(series, track)) {
        const end = series.time[item], start = end - series.duration(item);
        if (!(end >= scale.from && start <= scale.to)) continue;
        const [left, right] = [start, end].map(
          (time) => clamp(Math.floor(scale.xOf(time)), 0, scale.width - 1));
        if (left === right && drawn.has(left)) continue;
        drawn.add(left);
        context.fillRect(left, 0, 1, PLOT_HEIGHT);
        context.fillRect(left - 2, 0, right - left + MARK_SIZE, MARK_SIZE);
      }
    },
    describe: (track, x) => describeItems(profile, series, itemsNear(series, track, scale, x)),
  };
}
