// All that the page knows of the recordings. Nothing here changes once it has been read.
// Times are nanoseconds from the start of each input, as in `--time +SECONDS`.
/** @import { Columns } from "./columns.js" */
import { Listing } from "./listing.js";
import { Schedule } from "./schedule.js";
import { Stacks } from "./stacks.js";

export const ITEM_UNTIMED = 1, ITEM_FAILED = 2, ITEM_ESTIMATE = 4;

/** The types of series whose items last a while and can be the profile, with their titles. */
export const LASTING_TYPES = new Map([
  ["off_cpu", "sleep"], ["lock", "lock wait"], ["syscall", "system call"]]);

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} module
 * @property {number} key a hash of both, which means the same in another export
 *
 * @typedef {object} Track
 * @property {string} name empty for the track of items that belong to no thread
 * @property {number} pid
 * @property {number} tid
 * @property {number} input
 *
 * @typedef {object} StoryLine
 * @property {string} text
 * @property {boolean} isHeading
 *
 * @typedef {[number, number]} Span both times are inside it
 */

/** The samples of one event, or the items of one other type: see html/timeline.h. */
export class Series {
  /**
   * @param {Columns} columns
   * @param {number} index
   * @param {Stacks} stacks
   * @param {Track[]} tracks
   */
  constructor(columns, index, stacks, tracks) {
    const column = (/** @type {string} */ name) => columns.numbers(`series${index}.${name}`);
    this.name = columns.texts("series.name")[index];
    this.type = columns.texts("series.type")[index];
    this.rank = columns.numbers("series.rank")[index];
    this.countsTime = Boolean(columns.numbers("series.counts_time")[index]);
    this.byPtrace = Boolean(columns.numbers("series.by_ptrace")[index]);
    this.track = Int32Array.from(column("track"));
    this.weight = column("weight");
    this.stack = Int32Array.from(column("stack")).map((stored) => stacks.nodeOfStored[stored]);
    this.flags = Uint8Array.from(column("flags"));
    this.details = columns.texts(`series${index}.details`);
    this.areEstimates = this.flags.some((flags) => flags & ITEM_ESTIMATE);

    const offsets = columns.numbers("inputs.offset");
    /** When each item ended. NaN, which is in no span, if that is not known. */
    this.time = column("time").map((time, item) =>
      this.flags[item] & ITEM_UNTIMED ? NaN : time + offsets[tracks[this.track[item]].input]);

    /** @type {number[][]} */
    this.itemsOfTrack = tracks.map(() => []);
    this.track.forEach((track, item) => this.itemsOfTrack[track].push(item));
  }

  /** @param {number} item */
  duration(item) {
    return this.countsTime ? this.weight[item] : 0;
  }
}

export class Profile {
  /** @param {Columns} columns */
  constructor(columns) {
    const modules = columns.texts("functions.module"), values = columns.texts("flags.value");
    const [pids, tids, inputs] = ["pid", "tid", "input"].map(
      (name) => columns.numbers(`tracks.${name}`));

    /** @type {Func[]} */
    this.functions = columns.texts("functions.name").map(
      (name, i) => ({ name, module: modules[i], key: hashText(`${name}\0${modules[i]}`) }));
    /** @type {Track[]} */
    this.tracks = columns.texts("tracks.name").map(
      (name, i) => ({ name, pid: pids[i], tid: tids[i], input: inputs[i] }));
    this.stacks = new Stacks(columns);
    this.series = columns.texts("series.name")
      .map((_, index) => new Series(columns, index, this.stacks, this.tracks))
      .sort((a, b) => a.rank - b.rank);
    /** The series that can be chosen as the profile. */
    this.events = this.series.filter(({ type }) => type === "sample" || LASTING_TYPES.has(type));
    /** Only with --annotate. */
    this.listings = Array.from(columns.numbers("listings.function"),
      (_, index) => new Listing(columns, index));
    /** When each input began, by its own clock. */
    this.starts = columns.texts("inputs.start").map(BigInt);
    /** The flags of the export that changed what the page holds. */
    this.flags = columns.texts("flags.name").map((name, i) => ({ name, value: values[i] }));
    /** The lines that tell of each input's trigger. */
    this.triggers = readTriggers(columns);
    /** The delay that the first input was saved for, if any. */
    this.triggerDelay = readTriggerDelay(columns);
    this.schedule = new Schedule(columns, this.tracks);
    const scheduled = this.schedule.spans(this.flags.some(({ name }) => name === "time"));
    /** From the first to the last time at which an item ended. */
    this.ends = spanOfSeries(this.series, scheduled, false);
    /** The same, from when the first one began. */
    this.extent = spanOfSeries(this.series, scheduled, true);
  }

  /**
   * The innermost function of an item. For all but a sample, that is the item's own name.
   * @param {Series} series
   * @param {number} item
   */
  nameOf(series, item) {
    return this.functions[this.stacks.func[series.stack[item]]]?.name ?? "";
  }
}

/** @param {Columns} columns */
function readTriggers(columns) {
  const numbers = columns.numbers("triggers.number");
  const headings = columns.numbers("triggers.is_heading");
  /** @type {StoryLine[][]} */
  const triggers = [];
  columns.texts("triggers.text").forEach((text, i) =>
    (triggers[numbers[i]] ??= []).push({ text, isHeading: Boolean(headings[i]) }));
  return triggers;
}

/** @param {Columns} columns */
function readTriggerDelay(columns) {
  const [tid, end, duration] = ["tid", "time", "duration"].map(
    (name) => columns.numbers(`trigger_delay.${name}`)[0]);
  return tid ? { tid, span: /** @type {Span} */ ([end - duration, end]) } : null;
}

/**
 * FNV-1a.
 * @param {string} text
 */
function hashText(text) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/**
 * @param {Series[]} all
 * @param {Span[]} scheduled
 * @param {boolean} fromStarts
 * @returns {Span}
 */
function spanOfSeries(all, scheduled, fromStarts) {
  let first = Infinity, last = -Infinity;
  for (const [start, end] of scheduled)
    [first, last] = [Math.min(first, start), Math.max(last, end)];
  for (const series of all) {
    series.time.forEach((time, item) => {
      // What was going on when the recording began shows from there.
      const start = fromStarts ? Math.max(time - series.duration(item), Math.min(time, 0)) : time;
      if (start < first) first = start;
      if (time > last) last = time;
    });
  }
  return first <= last ? [first, fromStarts ? Math.max(last, first + 1) : last] : [0, 1];
}
