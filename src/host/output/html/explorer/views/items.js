// A list of the system calls, waits, markers and losses in the selection.
/** @import { Profile, Series } from "../data/profile.js" */
/** @import { Store } from "../model/state.js" */
import { ITEM_ESTIMATE, ITEM_FAILED, LASTING_TYPES } from "../data/profile.js";
import { secondsText } from "../model/seconds.js";
import { isInSpan, tracksOfThreads } from "../model/selection.js";
import { Remembered } from "../model/state.js";
import { element } from "../ui/dom.js";
import { countText, counted, durationText } from "../ui/figures.js";
import { MOST_ROWS } from "../ui/rows.js";
import { Table, nameCell } from "../ui/table.js";

/** @typedef {{series: Series, item: number}} Listed */

/** @param {Series} series */
export function kindText({ type }) {
  return LASTING_TYPES.get(type) ?? (type === "lost" ? "loss" : type.replace("_", " "));
}

/**
 * What an item that is not a sample was, such as "read(3, 4096) = 12".
 * @param {Profile} profile
 * @param {Series} series
 * @param {number} item
 */
export function itemText(profile, series, item) {
  const name = profile.nameOf(series, item), details = series.details[item];
  if (series.type === "syscall") return name + details;
  return [
    name,
    series.type === "lost" && `${countText(series.weight[item])} lost`,
    series.flags[item] & ITEM_ESTIMATE && "estimated by sampling",
    details,
  ].filter(Boolean).join(", ");
}

export class ItemsView {
  /** @type {Remembered<Listed[]>} */
  #rows = new Remembered();
  #sort = "-end";

  /** @param {Store} store */
  constructor(store) {
    const { profile } = store;
    const end = (/** @type {Listed} */ { series, item }) => series.time[item];
    const duration = (/** @type {Listed} */ { series, item }) => series.duration(item);
    const track = (/** @type {Listed} */ { series, item }) => profile.tracks[series.track[item]];
    this.store = store;
    /** @type {Table<Listed>} */
    this.table = new Table({
      id: "items", label: "System calls, waits, markers and losses",
      columns: [
        { key: "end", title: "End (s)", width: "110px", numeric: true,
          cell: (row) => !isNaN(end(row)) && (end(row) / 1e9).toFixed(6), sortsBy: end },
        { key: "duration", title: "Duration", width: "90px", numeric: true,
          cell: (row) => duration(row) > 0 && durationText(duration(row)), sortsBy: duration },
        { key: "thread", title: "Thread", width: "170px",
          cell: (row) => track(row).name && nameCell(`${track(row).name} ${track(row).tid}`),
          sortsBy: (row) => track(row).tid },
        { key: "kind", title: "Kind", width: "100px",
          cell: ({ series }) => kindText(series), sortsBy: ({ series }) => kindText(series) },
        { key: "what", title: "What", width: "minmax(300px, 1fr)",
          cell: ({ series, item }) => nameCell(itemText(profile, series, item)),
          sortsBy: ({ series, item }) => profile.nameOf(series, item) },
      ],
      decorate: ({ series, item }, row) => row.classList.toggle("warning",
        series.type === "lost" || Boolean(series.flags[item] & ITEM_FAILED)),
      onOpen: (row) => {
        if (duration(row)) store.change({ span: [end(row) - duration(row), end(row)] });
      },
      onMove: () => this.#describe(),
      onSort: (sort) => {
        this.#sort = sort;
        this.draw();
      },
    });
    this.status = element("div", { id: "items-status", class: "foot" });
    this.focus = this.table.root;
    this.root = element("div", { class: "stacked" }, this.table.root, this.status);
  }

  draw() {
    const { search, state: { span, tids } } = this.store, was = this.table.current;
    const rows = this.#rows.get([span, tids, search, this.#sort],
      () => this.table.sorted(this.#selected(), this.#sort));
    this.table.show(rows,
      was ? rows.findIndex(({ series, item }) => series === was.series && item === was.item) : -1);
    this.#describe();
  }

  #selected() {
    const { profile, search, state } = this.store, isChosen = tracksOfThreads(profile, state.tids);
    /** @type {Listed[]} */
    const rows = [];
    for (const series of profile.series.filter(({ type }) => type !== "sample")) {
      series.time.forEach((time, item) => {
        if (!isInSpan(state.span, time) || !isChosen[series.track[item]]) return;
        if (!search.text || search.hasStack[series.stack[item]] ||
          search.matches(series.details[item])) rows.push({ series, item });
      });
    }
    return rows;
  }

  /** Gives the count, and where the item at the cursor came from. */
  #describe() {
    const { items, current } = this.table, { stacks, functions } = this.store.profile;
    const callers = current ? stacks.functionsOf(current.series.stack[current.item]) : [];
    const names = callers.slice(0, -1).reverse().map((func) => functions[func].name);
    const place = current && !isNaN(current.series.time[current.item])
      ? `ended at +${secondsText(current.series.time[current.item])}` : "";
    this.status.replaceChildren(
      counted(items.length, "item") +
        (items.length > MOST_ROWS ? `; the first ${countText(MOST_ROWS)} are listed` : ""),
      nameCell([place, ...names].join(" ← ")));
  }
}
