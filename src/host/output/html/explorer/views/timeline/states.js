// The layer that shows each thread running, ready and asleep, and over all threads the delays.
/** @import { Profile } from "../../data/profile.js" */
/** @import { Delay, Lane } from "../../data/schedule.js" */
/** @import { Scale } from "./scale.js" */
import { ASLEEP, LATE, PREEMPTED, RUNNING, SPAN_KINDS, WOKEN } from "../../data/schedule.js";
import { piece } from "../../ui/dom.js";
import { durationText } from "../../ui/figures.js";
import { colorOf } from "../../ui/palette.js";
import { delayStory, threadText } from "../delays.js";
import { ALL_TRACKS } from "./coverage.js";

/** As a pixel stacks them, from the bottom. Each name is also that of a colour. */
export const STATES = [
  { name: "running", title: "running", kinds: [RUNNING] },
  { name: "ready", title: "ready", kinds: [WOKEN, PREEMPTED] },
  { name: "late", title: "timer late", kinds: [LATE] },
  { name: "asleep", title: "asleep", kinds: [ASLEEP] },
];

const DELAY_REACH = 2; // pixels to either side of the pointer

/**
 * Such as "running 12.0 ms", for each state that has any time.
 * @param {Float64Array} totals by kind of span
 */
export function stateTimes(totals) {
  return STATES.flatMap(({ name, title, kinds }) => {
    const time = kinds.reduce((sum, kind) => sum + totals[kind], 0);
    return time ? [piece(`key ${name}`, `${title} ${durationText(time)}`)] : [];
  });
}

export class StatesLayer {
  /**
   * @param {Profile} profile
   * @param {Scale} scale
   * @param {Delay | null} chosen
   * @param {{top: number, height: number, overall: number}} place of a lane; the height of the
   *   track for all threads
   */
  constructor(profile, scale, chosen, place) {
    this.profile = profile;
    this.scale = scale;
    this.chosen = chosen;
    this.place = place;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} track
   */
  draw(context, track) {
    const lane = this.profile.schedule.lanes.get(track);
    if (lane) this.#drawLane(context, lane);
    if (track === ALL_TRACKS) this.#drawDelays(context);
    if (track === this.chosen?.track) this.#outline(context, this.chosen);
  }

  /**
   * A pixel's height is shared out as its time is, however many spans are in it.
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   */
  #drawLane(context, lane) {
    const { scale, place: { top, height } } = this;
    const pixels = Array.from({ length: scale.width }, (_, x) =>
      lane.addTimes(new Float64Array(SPAN_KINDS), scale.timeAt(x), scale.timeAt(x + 1)));
    const filled = new Float64Array(scale.width);
    for (const { name, kinds } of STATES) {
      const bars = pixels.map((totals) =>
        height * kinds.reduce((sum, kind) => sum + totals[kind], 0) / scale.perPixel)
        .map(Math.fround);
      context.fillStyle = colorOf(name);
      bars.forEach((bar, x) => filled[x] += bar);
      // Neighbours that are alike are drawn as one.
      for (let left = 0, x = 1; x <= scale.width; x++) {
        if (bars[x] === bars[left] && filled[x] === filled[left]) continue;
        if (bars[left]) context.fillRect(left, top + height - filled[left], x - left, bars[left]);
        left = x;
      }
    }
  }

  /**
   * Full height is the longest delay of all.
   * @param {CanvasRenderingContext2D} context
   */
  #drawDelays(context) {
    const { scale, place: { overall } } = this, { delays } = this.profile.schedule;
    context.fillStyle = colorOf("ready");
    for (const { start, end } of delays) {
      if (end < scale.from || start > scale.to) continue;
      const bar = Math.max((overall - 2) * (end - start) / (delays[0].end - delays[0].start), 1);
      const [left, width] = this.#pixelsOf(start, end);
      context.fillRect(left, overall - bar, width, bar);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Delay} delay
   */
  #outline(context, { start, end }) {
    const [left, width] = this.#pixelsOf(start, end), { top, height } = this.place;
    context.strokeStyle = colorOf("ink");
    context.lineWidth = 2;
    context.strokeRect(left, top, width, height);
  }

  /**
   * The left edge and the width, cut to just beyond the track.
   * @param {number} start
   * @param {number} end
   */
  #pixelsOf(start, end) {
    const { scale } = this, left = Math.max(Math.floor(scale.xOf(start)), -4);
    return [left, Math.max(Math.min(Math.ceil(scale.xOf(end)), scale.width + 4) - left, 2)];
  }

  /**
   * @param {number} track
   * @param {number} x
   */
  describe(track, x) {
    const { profile, scale } = this, { delays, delaysOfTrack, lanes } = profile.schedule;
    const from = scale.timeAt(x - DELAY_REACH), to = scale.timeAt(x + 1 + DELAY_REACH);
    const delay = (track === ALL_TRACKS ? delays : delaysOfTrack[track]).find(
      ({ start, end }) => start <= to && end >= from);
    const lane = lanes.get(track);
    return [...lane ? this.#describeLane(lane, x) : [], ...delay ? delayStory(profile, delay) : []];
  }

  /**
   * @param {Lane} lane
   * @param {number} x
   */
  #describeLane(lane, x) {
    const from = this.scale.timeAt(x), to = this.scale.timeAt(x + 1), span = lane.spanAt(from);
    if (span !== lane.spanAt(to))
      return stateTimes(lane.addTimes(new Float64Array(SPAN_KINDS), from, to));
    const kind = lane.kind[span], state = STATES.find(({ kinds }) => kinds.includes(kind));
    if (!state) return [];
    return [piece(`key ${state.name}`,
      `${state.title} ${durationText(lane.start[span + 1] - lane.start[span])}`,
      kind === RUNNING && ` on CPU ${lane.cpu[span]}`,
      (kind === WOKEN || kind === PREEMPTED) && ` for CPU ${lane.cpu[span]}`,
      kind === PREEMPTED && ", preempted",
      lane.waker[span] >= 0 &&
        piece("name", `, woken by ${threadText(this.profile, lane.waker[span])}`))];
  }
}
