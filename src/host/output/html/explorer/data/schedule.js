// What the scheduler did with each thread: see html/states.h and html/delays.h.
/** @import { Columns } from "./columns.js" */
/** @import { Span, Track } from "./profile.js" */

export const UNKNOWN = 0, ASLEEP = 1, LATE = 2, WOKEN = 3, PREEMPTED = 4, RUNNING = 5;
export const SPAN_KINDS = 6;

/**
 * @typedef {object} Delay
 * @property {number} track
 * @property {number} start
 * @property {number} end
 * @property {string} title
 * @property {string[]} lines its story
 * @property {string} cause the line of the longest one
 *
 * @typedef {object} WakeUp by a thread that has a track
 * @property {number} time
 * @property {number} from a track
 * @property {number} to
 */

/**
 * How many of these ascending times are up to `time`.
 * @param {Float64Array} times
 * @param {number} time
 */
export function countUpTo(times, time) {
  let low = 0, high = times.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A thread's spans. Each lasts until the next one starts, and the last is UNKNOWN. */
export class Lane {
  /**
   * @param {Columns} columns
   * @param {number} index
   * @param {number} offset of its input's times
   * @param {Map<number, number>} trackOfThread
   */
  constructor(columns, index, offset, trackOfThread) {
    const column = (/** @type {string} */ name) => columns.numbers(`lane${index}.${name}`);
    this.start = column("start").map((time) => time + offset);
    this.kind = new Uint8Array(column("kind"));
    this.cpu = new Uint16Array(column("cpu"));
    /** For a span that is WOKEN, the track of the thread that did it. Else -1. */
    this.waker = new Int32Array(this.kind.length).fill(-1);
    const wakers = column("waker");
    for (let span = 0, next = 0; span < this.kind.length; span++)
      if (this.kind[span] === WOKEN) this.waker[span] = trackOfThread.get(wakers[next++] - 1) ?? -1;
  }

  /**
   * The span that a time is in; -1 before the first.
   * @param {number} time
   */
  spanAt(time) {
    return countUpTo(this.start, time) - 1;
  }

  /**
   * Adds the time in each kind of span to `totals`.
   * @param {Float64Array} totals
   * @param {number} from
   * @param {number} to
   */
  addTimes(totals, from, to) {
    const { start, kind } = this, last = start.length - 1;
    for (let span = Math.max(this.spanAt(from), 0); span < last && start[span] < to; span++)
      totals[kind[span]] += Math.min(start[span + 1], to) - Math.max(start[span], from);
    return totals;
  }
}

/**
 * The longest first.
 * @param {Columns} columns
 * @param {(track: number) => number} offsetOf
 * @returns {Delay[]}
 */
function readDelays(columns, offsetOf) {
  const [tracks, times, durations, causes, counts] =
    ["track", "time", "duration", "first_cause", "line_count"].map(
      (name) => columns.numbers(`delays.${name}`));
  const allLines = columns.texts("delays.line");
  let next = 0;
  return columns.texts("delays.title").map((title, i) => {
    const end = times[i] + offsetOf(tracks[i]), lines = allLines.slice(next, next += counts[i]);
    return { track: tracks[i], start: end - durations[i], end, title, lines,
      cause: lines[causes[i]] ?? "" };
  }).sort((a, b) => (b.end - b.start) - (a.end - a.start) || a.end - b.end);
}

export class Schedule {
  /**
   * @param {Columns} columns
   * @param {Track[]} tracks
   */
  constructor(columns, tracks) {
    const offsets = columns.numbers("inputs.offset");
    const offsetOf = (/** @type {number} */ track) => offsets[tracks[track].input];
    const [threads, laneTracks, outsiders, blames] =
      ["thread", "track", "is_outsider", "blame"].map((name) => columns.numbers(`lanes.${name}`));
    const trackOfThread = new Map(Array.from(threads, (thread, i) => [thread, laneTracks[i]]));

    /** By track. */
    this.lanes = new Map(Array.from(laneTracks,
      (track, i) => [track, new Lane(columns, i, offsetOf(track), trackOfThread)]));
    /** The tracks of threads outside the target. */
    this.outsiders = new Set(laneTracks.filter((_, i) => outsiders[i]));
    /** By track: the longest part that its thread has in any of the delays. */
    this.blames = new Map(Array.from(laneTracks, (track, i) => [track, blames[i]]));
    this.delays = readDelays(columns, offsetOf);
    /** @type {Delay[][]} */
    this.delaysOfTrack = tracks.map(() => []);
    for (const delay of this.delays) this.delaysOfTrack[delay.track].push(delay);
    this.isKnown = this.lanes.size + this.delays.length > 0;
  }

  /**
   * Each lane and each delay, from where it begins to its end.
   * @param {boolean} isCut whether the export had --time, which a first span may begin long before
   * @returns {Span[]}
   */
  spans(isCut) {
    return [
      ...[...this.lanes.values()].map(({ start }) =>
        /** @type {Span} */ ([start[Number(isCut)], start[start.length - 1]])),
      ...this.delays.map(({ start, end }) => /** @type {Span} */ ([start, end])),
    ];
  }

  /**
   * Those in a span of time that a thread of the target has a part in. None if there are more
   * than `most`.
   * @param {number} from
   * @param {number} to
   * @param {number} most
   */
  wakeUps(from, to, most) {
    /** @type {WakeUp[]} */
    const found = [];
    for (const [track, { start, waker }] of this.lanes) {
      const isOutsider = this.outsiders.has(track);
      for (let span = countUpTo(start, from - 1); start[span] <= to; span++) {
        if (waker[span] < 0 || (isOutsider && this.outsiders.has(waker[span]))) continue;
        found.push({ time: start[span], from: waker[span], to: track });
        if (found.length > most) return [];
      }
    }
    return found;
  }
}
