// The timeline: an axis, a track for all threads together, and one for each, the busiest first.
/** @import { Delay } from "../../data/schedule.js" */
/** @import { Store } from "../../model/state.js" */
import { secondsText } from "../../model/seconds.js";
import { Remembered } from "../../model/state.js";
import { button, clamp, element, onKeys, onResize, piece } from "../../ui/dom.js";
import { counted } from "../../ui/figures.js";
import { themeKey } from "../../ui/palette.js";
import { Rows } from "../../ui/rows.js";
import { showTooltipsOver } from "../../ui/tooltip.js";
import { kindText } from "../items.js";
import { ALL_TRACKS } from "./coverage.js";
import { PLOT_HEIGHT, laneSeries, markSeries, trackHeight } from "./layers.js";
import { Plots } from "./plots.js";
import { SpanInput } from "./span_input.js";
import { STATES } from "./states.js";

const AXIS_HEIGHT = 22;

export class TimelineView {
  /** @type {Remembered<Plots>} */
  #plots = new Remembered();
  /** @type {Remembered<number[]>} */
  #order = new Remembered();
  /** @type {Delay | null} */
  #revealed = null;
  #lastClicked = 0;
  #weightInSpan = 0;

  /** @param {Store} store */
  constructor(store) {
    const { profile } = store, height = trackHeight(profile);
    this.store = store;
    this.zoomIn = button("zoom-in", "Zoom to span", "Fill the timeline with the span (z)",
      () => store.change({ window: store.state.span }));
    this.zoomOut = button("zoom-out", "Out", "Show all of the time (Z)",
      () => store.change({ window: null }));
    this.axis = element("div", { id: "axis", class: "plot" });
    this.overall = element("div", { id: "overall", class: "plot" });
    const everyThread = button("all-threads", counted(this.#tracks.length, "thread"),
      "Select every thread", () => store.change({ tids: [] }));
    this.rows = new Rows({
      id: "timeline", label: "Threads over time", height,
      head: element("div", { class: "head", style: `--axis-height: ${AXIS_HEIGHT}px` },
        element("div", { class: "label" }, this.zoomIn, this.zoomOut), this.axis,
        element("div", { class: "label" }, everyThread), this.overall),
      makeRow: (index) => this.#makeRow(this.#tracks[index], height),
      onClick: (index, event) =>
        event.detail === 2 ? this.#chooseProcess(index) : this.#chooseThreads(index, event),
    });
    this.focus = this.rows.root;
    this.focus.ariaMultiSelectable = "true";
    // It starts no taller than its tracks, and the user can resize it.
    const needed = AXIS_HEIGHT + PLOT_HEIGHT + 4 + height * this.#tracks.length;
    this.focus.style.height = `min(${needed}px, ${profile.schedule.isKnown ? 40 : 28}vh)`;

    const legend = [...laneSeries(profile), ...markSeries(profile)].map(
      (series) => piece(`key ${series.type}`, kindText(series)));
    if (profile.schedule.isKnown) {
      legend.push(...STATES.map(({ name, title }) => piece(`key ${name}`, title)),
        piece("", "↓ a thread wakes another (when zoomed in)"));
    }
    if (profile.schedule.outsiders.size) legend.push(piece("outsider", "outside the target"));
    const merged = profile.starts.length > 1 && piece("", "Each recording is shown from its start");
    this.root = element("section", {}, this.focus,
      (merged || legend.length > 0) && element("div", { class: "legend" }, merged, ...legend));

    new SpanInput(store, this.focus, () => this.#currentPlots.scale, (event) => this.#xOf(event));
    onResize(this.focus, () => this.draw());
    onKeys(this.focus, ({ key, target }) => {
      const { cursor } = this.rows;
      if (target !== this.focus || cursor < 0 || ![" ", "Enter", "p"].includes(key)) return false;
      if (key === "p") this.#chooseProcess(cursor);
      else this.#chooseThreads(cursor, { ctrlKey: key === " " });
      return true;
    });
    showTooltipsOver(this.focus, (event) => this.#describe(event));
  }

  /** The tracks that have a thread, in the order that they are shown. */
  get #tracks() {
    const { profile, state } = this.store, event = profile.events[state.event];
    return this.#order.get([event], () => {
      const weights = profile.tracks.map((_, track) =>
        event?.itemsOfTrack[track].reduce((sum, item) => sum + event.weight[item], 0) ?? 0);
      const { outsiders, blames, delaysOfTrack } = profile.schedule;
      const worst = delaysOfTrack.map(
        ([delay], track) => delay ? delay.end - delay.start : blames.get(track) ?? 0);
      return [...profile.tracks.keys()].filter((track) => profile.tracks[track].name)
        .sort((a, b) => Number(outsiders.has(a)) - Number(outsiders.has(b)) ||
          weights[b] - weights[a] || worst[b] - worst[a]);
    });
  }

  get #currentPlots() {
    const { store } = this, width = Math.max(this.axis.clientWidth, 1);
    return this.#plots.get(
      [store.state.event, store.state.delay, store.search, store.window, width, themeKey(),
        devicePixelRatio],
      () => new Plots(store, width, this.#tracks));
  }

  /** @param {MouseEvent} event */
  #xOf({ clientX }) {
    return clientX - this.axis.getBoundingClientRect().left;
  }

  draw() {
    const { state, selection } = this.store, plots = this.#currentPlots, { scale } = plots;
    const [from, to] = state.span?.map((time) => clamp(scale.xOf(time), 0, scale.width)) ?? [0, 0];
    this.focus.classList.toggle("has-span", Boolean(state.span));
    this.focus.style.setProperty("--span-left", `${from}px`);
    this.focus.style.setProperty("--span-width", `${to - from}px`);
    this.zoomIn.disabled = !state.span || String(state.span) === String(state.window);
    this.zoomOut.disabled = !state.window;
    this.axis.replaceChildren(piece("span"), ...scale.ticks.map((time) =>
      element("span", { class: "tick", style: `left: ${scale.xOf(time)}px` },
        `${secondsText(time)} s`)));
    this.overall.replaceChildren(plots.canvasOf(ALL_TRACKS, PLOT_HEIGHT), piece("span"));
    this.#weightInSpan = selection.ofTrack.reduce((sum, weight) => sum + weight, 0);
    this.rows.show(this.#tracks.length);
    if (state.delay && state.delay !== this.#revealed)
      this.rows.reveal(this.#tracks.indexOf(state.delay.track), true);
    this.#revealed = state.delay;
  }

  /**
   * @param {number} track
   * @param {number} height
   */
  #makeRow(track, height) {
    const { profile, selection, state: { tids } } = this.store;
    const { name, pid, tid, input } = profile.tracks[track], weight = selection.ofTrack[track];
    const origin = profile.starts.length > 1 ? ` in recording ${input + 1}` : "";
    const row = element("div", { "aria-selected": tids.includes(tid), "data-tid": tid },
      element("div", { class: "label", role: "gridcell",
        title: `${name}: thread ${tid} of process ${pid}${origin}` },
      piece("name", name), piece("faint", String(tid)),
      piece("number", weight > 0 && `${(100 * weight / this.#weightInSpan).toFixed(1)}%`)),
      element("div", { class: "plot", role: "gridcell" },
        this.#currentPlots.canvasOf(track, height - 1), piece("span")));
    row.classList.toggle("outsider", profile.schedule.outsiders.has(track));
    row.classList.toggle("left-out", tids.length > 0 && !tids.includes(tid));
    return row;
  }

  /**
   * @param {number} index of a row
   * @param {{ctrlKey?: boolean, metaKey?: boolean, shiftKey?: boolean}} keys
   */
  #chooseThreads(index, { ctrlKey, metaKey, shiftKey }) {
    const { profile, state } = this.store, tids = new Set(state.tids);
    const tidAt = (/** @type {number} */ row) => profile.tracks[this.#tracks[row]].tid;
    if (shiftKey) {
      const last = Math.max(index, this.#lastClicked);
      for (let row = Math.min(index, this.#lastClicked); row <= last; row++) tids.add(tidAt(row));
    } else {
      const wasAlone = tids.size === 1 && tids.has(tidAt(index));
      if (!ctrlKey && !metaKey && !wasAlone) tids.clear();
      if (!tids.delete(tidAt(index))) tids.add(tidAt(index));
    }
    this.#lastClicked = index;
    this.store.change({ tids: [...tids].sort((a, b) => a - b) });
  }

  /** @param {number} index of a row */
  #chooseProcess(index) {
    const { tracks } = this.store.profile, { pid, input } = tracks[this.#tracks[index]];
    const threads = tracks.filter((each) => each.name && each.pid === pid && each.input === input);
    this.store.change({ tids: [...new Set(threads.map(({ tid }) => tid))].sort((a, b) => a - b) });
  }

  /** @param {PointerEvent} event */
  #describe(event) {
    const plot = event.target instanceof Element && event.target.closest(".plot");
    if (!plot || plot === this.axis) return [];
    const track = plot === this.overall ? ALL_TRACKS : this.#tracks[this.rows.indexAt(event)];
    if (track === undefined) return [];
    const plots = this.#currentPlots, x = this.#xOf(event);
    return [piece("faint", `${secondsText(plots.scale.roundTimeAt(x))} s`),
      ...plots.describe(track, Math.floor(x))];
  }
}
