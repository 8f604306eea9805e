// The longest delays in the selection, and the story of the chosen one.
/** @import { Profile } from "../data/profile.js" */
/** @import { Delay } from "../data/schedule.js" */
/** @import { Store } from "../model/state.js" */
import { showingDelay } from "../model/delay_choice.js";
import { isInSpan, tracksOfThreads } from "../model/selection.js";
import { Remembered } from "../model/state.js";
import { element, piece } from "../ui/dom.js";
import { counted, durationText } from "../ui/figures.js";
import { Table, nameCell } from "../ui/table.js";

/**
 * @param {Profile} profile
 * @param {number} track
 */
export function threadText({ tracks }, track) {
  return `${tracks[track].name} ${tracks[track].tid}`;
}

/**
 * @param {Profile} profile
 * @param {Delay} delay
 */
export function delayStory(profile, { track, start, end, title, lines }) {
  return [
    element("strong", { class: "name" },
      `${threadText(profile, track)}: ${durationText(end - start)} ${title}`),
    ...lines.map((line) => piece("name", line)),
  ];
}

export class DelaysView {
  /** @type {Remembered<Delay[]>} */
  #rows = new Remembered();
  #sort = "duration";

  /** @param {Store} store */
  constructor(store) {
    const { profile } = store;
    const choose = (/** @type {Delay} */ delay) =>
      store.change(showingDelay(delay), store.state.delay ? "replace" : "push");
    this.store = store;
    /** @type {Table<Delay>} */
    this.table = new Table({
      id: "delays", label: "The longest delays",
      columns: [
        { key: "duration", title: "Delay", width: "80px", numeric: true,
          cell: ({ start, end }) => durationText(end - start),
          sortsBy: ({ start, end }) => end - start },
        { key: "end", title: "End (s)", width: "95px", numeric: true,
          cell: ({ end }) => (end / 1e9).toFixed(6), sortsBy: ({ end }) => end },
        { key: "thread", title: "Thread", width: "140px",
          cell: ({ track }) => nameCell(threadText(profile, track)),
          sortsBy: ({ track }) => profile.tracks[track].tid },
        { key: "what", title: "What", width: "minmax(150px, 1fr)",
          cell: ({ title }) => nameCell(title), sortsBy: ({ title }) => title },
        { key: "cause", title: "Longest cause", width: "minmax(200px, 2fr)",
          cell: ({ cause }) => nameCell(cause) },
      ],
      onMove: choose,
      onSort: (sort) => {
        this.#sort = sort;
        this.draw();
      },
    });
    this.story = element("div", { id: "story" });
    this.status = element("div", { id: "delays-status", class: "foot faint" });
    this.focus = this.table.root;
    this.root = element("div", { class: "stacked" },
      element("div", { id: "delay-list" }, this.table.root, this.story), this.status);
  }

  draw() {
    const { profile, search, state: { span, tids, delay } } = this.store;
    const rows = this.#rows.get([span, tids, search, this.#sort],
      () => this.table.sorted(this.#selected(), this.#sort));
    const cursor = delay ? rows.indexOf(delay) : -1, hasMoved = cursor !== this.table.rows.cursor;
    this.table.show(rows, cursor);
    if (hasMoved) this.table.rows.reveal(cursor, true);
    this.story.replaceChildren(...delay ? delayStory(profile, delay)
      : [piece("faint", "Choose a delay to zoom to it, and to read its causes here.")]);
    this.status.textContent =
      `${counted(rows.length, "delay")}. The page holds the 100 longest of each thread.`;
  }

  #selected() {
    const { profile, search, state } = this.store, isChosen = tracksOfThreads(profile, state.tids);
    return profile.schedule.delays.filter(({ track, end, title, lines }) =>
      isChosen[track] && isInSpan(state.span, end) &&
      (!search.text || [title, ...lines].some((line) => search.matches(line))));
  }
}
