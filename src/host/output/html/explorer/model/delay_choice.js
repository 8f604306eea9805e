// The state that shows one delay, and the state that a page opens in.
/** @import { Profile, Span } from "../data/profile.js" */
/** @import { Delay } from "../data/schedule.js" */
/** @import { State } from "./state.js" */

/**
 * A span with half as much again on either side, which shows what led to it.
 * @param {Span} span
 * @returns {Span}
 */
function withMargins([start, end]) {
  const margin = Math.max(Math.ceil((end - start) / 2), 1000);
  return [start - margin, end + margin];
}

/**
 * @param {Delay} delay
 * @returns {Partial<State>}
 */
export function showingDelay(delay) {
  return { delay, window: withMargins([delay.start, delay.end]) };
}

/**
 * A snapshot opens on the delay that it was saved for, and a page without a profile on the list.
 * @param {Profile} profile
 * @returns {Partial<State>}
 */
export function openingState({ schedule, events, tracks, triggerDelay }) {
  if (!schedule.isKnown) return {};
  if (!triggerDelay) return events.length ? {} : { view: "delays" };
  const { tid, span } = triggerDelay;
  // A trigger may fire before the end of a very long delay.
  const delay = schedule.delays.find(({ track, start, end }) =>
    tracks[track].tid === tid && start < span[1] && end >= span[1]);
  return { view: "delays", ...delay ? showingDelay(delay) : { window: withMargins(span) } };
}
