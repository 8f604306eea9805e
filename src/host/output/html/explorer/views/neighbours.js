// The panel with the chosen function, its callers and its callees.
/** @import { Amount } from "../model/selection.js" */
/** @import { Store } from "../model/state.js" */
import { NO_FUNCTION } from "../data/stacks.js";
import { Occurrences, sumCalls } from "../model/occurrences.js";
import { noAmount } from "../model/selection.js";
import { Remembered } from "../model/state.js";
import { element, piece, present } from "../ui/dom.js";
import { amountText, percentText } from "../ui/figures.js";
import { Table, countColumn, nameCell, shareColumn } from "../ui/table.js";

/** @typedef {{func: number, total: Amount}} Neighbour */

export class NeighboursView {
  /** @type {Remembered<Occurrences>} */
  #occurrences = new Remembered();

  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.facts = element("div", { id: "chosen" });
    this.callers = this.#makeTable("callers", "Called by");
    this.callees = this.#makeTable("callees", "Calls");
    this.root = element("aside", { "class": "stacked", "aria-label": "The chosen function" },
      this.facts, this.callers.root, this.callees.root);
  }

  /**
   * @param {string} id
   * @param {string} title
   * @returns {Table<Neighbour>}
   */
  #makeTable(id, title) {
    const { store } = this, choose = (/** @type {Neighbour} */ { func }) => store.change({ func });
    return new Table({
      id, label: title,
      columns: [
        shareColumn("share", "Share", ({ total }) => total, () => store.selection.all),
        { ...countColumn("count", "Count", ({ total }) => total), width: "64px" },
        { key: "name", title, width: "minmax(0, 1fr)",
          cell: ({ func }) => nameCell(store.profile.functions[func].name) },
      ],
      decorate: ({ func }, row) => row.classList.toggle("match", store.search.hasFunction[func]),
      onClick: choose,
      onOpen: choose,
    });
  }

  draw() {
    const { selection, state } = this.store;
    const func = state.func === NO_FUNCTION ? selection.functions[0]?.func : state.func;
    const found = func !== undefined &&
      this.#occurrences.get([func], () => new Occurrences(selection.stacks, func));
    this.facts.replaceChildren(...found ? this.#describe(func, found) : []);
    this.callers.show(found ? sumCalls(found.callers, selection) : [], -1);
    this.callees.show(found ? sumCalls(found.callees, selection) : [], -1);
  }

  /**
   * @param {number} func
   * @param {Occurrences} found
   */
  #describe(func, found) {
    const { profile: { functions }, selection, state } = this.store;
    const { all, event } = selection;
    const { self, total } = selection.functions.find((row) => row.func === func) ??
      { self: noAmount(), total: noAmount() };
    const guessed = selection.totalOf(found.guessed);
    const line = (/** @type {string} */ title, /** @type {Amount} */ amount) =>
      element("div", {}, piece("faint", `${title} `),
        `${percentText(amount, all)}: ${amountText(amount, event)}`);
    return present([
      element("h2", { class: "name" }, functions[func].name),
      element("div", { class: "faint" }, piece("name", functions[func].module),
        state.func === NO_FUNCTION && " (the hottest function)"),
      line("Self", self),
      line("Total", total),
      guessed.count > 0 && element("div", { class: "warning" },
        `Its frame is guessed in ${percentText(guessed, total)} of that`),
    ]);
  }
}
