// The call graph as rows that open and close.
/** @import { Branch } from "../model/call_graph.js" */
/** @import { Store } from "../model/state.js" */
import { NO_FUNCTION, SITE_CUT, SITE_INLINED } from "../data/stacks.js";
import { Remembered } from "../model/state.js";
import { element, onKeys, piece } from "../ui/dom.js";
import { Table, countColumn, nameCell, shareColumn } from "../ui/table.js";

const INDENT = 10; // pixels
const MOST_INDENTS = 30, INDENTS_AT_ONCE = 10;
const OPENED_MATCHES = 20; // stacks

/** Which rows are open. It goes by function, so it outlasts a change of the selection. */
class Opening {
  isOpen = false;
  /** @type {Map<number, Opening>} */
  #below = new Map();

  /** @param {number} func */
  of(func) {
    const opening = this.#below.get(func) ?? new Opening();
    this.#below.set(func, opening);
    return opening;
  }
}

/** @typedef {{branch: Branch, opening: Opening}} TreeRow */

export class TreeView {
  /** @type {Remembered<Opening>} */
  #openings = new Remembered();
  /** @type {Opening | undefined} */
  #cursor;
  #shown = { search: "", func: NO_FUNCTION, top: new Opening() };

  /** @param {Store} store */
  constructor(store) {
    const { functions } = store.profile, whole = () => store.selection.all;
    this.store = store;
    /** @type {Table<TreeRow>} */
    this.table = new Table({
      id: "tree", label: "Call tree", role: "treegrid",
      columns: [
        shareColumn("total", "Total", ({ branch }) => branch.total, whole),
        shareColumn("self", "Self", ({ branch }) => branch.self, whole),
        countColumn("count", "Count", ({ branch }) => branch.total),
        { key: "depth", title: "Depth", width: "60px", numeric: true,
          cell: ({ branch }) => piece("faint", String(branch.depth)) },
        { key: "name", title: "Function", width: "minmax(440px, 1fr)",
          cell: (row) => this.#nameOf(row) },
        { key: "module", title: "Module", width: "150px",
          cell: ({ branch }) => nameCell(functions[branch.func].module) },
      ],
      decorate: ({ branch, opening }, row) => {
        row.ariaLevel = String(branch.depth);
        if (store.graph.childrenOf(branch).length) row.ariaExpanded = String(opening.isOpen);
        row.classList.toggle("match", store.search.hasFunction[branch.func]);
      },
      onMove: ({ branch, opening }) => {
        this.#cursor = opening;
        store.change({ func: this.#shown.func = branch.func }, "replace");
      },
      onClick: (row, { target }) => {
        if (target instanceof Element && target.matches(".twisty")) this.#toggle(row);
      },
      onOpen: (row) => this.#toggle(row),
    });
    this.root = this.focus = this.table.root;
    onKeys(this.root, ({ key }) => this.#takeKey(key));
  }

  draw() {
    const { graph, search, state } = this.store;
    const top = this.#openings.get([state.inverted, state.event], () => new Opening());
    const was = top === this.#shown.top ? this.#shown : { search: "", func: NO_FUNCTION };
    /** @type {number[][]} */
    let paths = [];
    if (search.text && search.text !== was.search)
      paths = graph.pathsTo((func) => search.hasFunction[func], OPENED_MATCHES);
    else if (state.func !== was.func && state.func === state.path.at(-1))
      paths = [state.path];
    else if (state.func !== was.func && state.func !== NO_FUNCTION)
      paths = graph.pathsTo((func) => func === state.func, 1);
    else if (was !== this.#shown && !state.inverted)
      this.#openHeaviest({ branch: graph.root, opening: top }, graph.root.total.weight / 4);
    this.#shown = { search: search.text, func: state.func, top };

    // The cursor goes to the heaviest, which is the last to be opened.
    for (const path of paths.reverse()) {
      this.#cursor = path.reduce((opening, func) => {
        opening.isOpen = true;
        return opening.of(func);
      }, top);
    }
    const rows = this.#openRows(top);
    this.table.show(rows, rows.findIndex(({ opening }) => opening === this.#cursor));
    if (paths.length) this.table.rows.reveal(this.table.rows.cursor, true);
  }

  /** @param {Opening} top */
  #openRows(top) {
    const { graph } = this.store, rows = [], waiting = [{ branch: graph.root, opening: top }];
    for (let row; (row = waiting.pop());) {
      if (row.branch.parent) rows.push(row);
      if (row.branch.parent && !row.opening.isOpen) continue;
      for (const branch of [...graph.childrenOf(row.branch)].reverse())
        waiting.push({ branch, opening: row.opening.of(branch.func) });
    }
    return rows;
  }

  /**
   * Opens a row, its heaviest child and so on, for as long as they weigh enough.
   * @param {TreeRow} row
   * @param {number} least
   */
  #openHeaviest({ branch, opening }, least) {
    while (branch.total.weight >= least) {
      opening.isOpen = true;
      [branch] = this.store.graph.childrenOf(branch);
      if (!branch) break;
      opening = opening.of(branch.func);
    }
  }

  /** @param {TreeRow} row */
  #nameOf({ branch, opening }) {
    const { items, rows: { first, end } } = this.table;
    // In a deep stack the outer levels give up their indentation, so that names stay in view.
    const deepest = Math.max(...items.slice(first, end).map((row) => row.branch.depth));
    const unindented = Math.ceil((deepest - MOST_INDENTS) / INDENTS_AT_ONCE) * INDENTS_AT_ONCE;
    const indent = INDENT * Math.max(branch.depth - 1 - Math.max(unindented, 0), 0);
    const twisty = !this.store.graph.childrenOf(branch).length ? "" : opening.isOpen ? "▾" : "▸";
    const { flags, guessed, total } = branch;
    return element("span", { style: `padding-left: ${indent}px` },
      element("span", { "class": "twisty", "aria-hidden": true }, twisty),
      Boolean(flags & SITE_CUT) && piece("tag warning", "cut"),
      guessed.count > 0 &&
        piece("tag warning", guessed.count < total.count ? "partly guessed" : "guessed"),
      nameCell(this.store.profile.functions[branch.func].name),
      Boolean(flags & SITE_INLINED) && piece("tag faint", "inlined"));
  }

  /** @param {TreeRow} row */
  #toggle({ opening }) {
    opening.isOpen = !opening.isOpen;
    this.draw();
  }

  /** @param {string} key */
  #takeKey(key) {
    const { items, rows, current: row } = this.table;
    if (!row || !["ArrowRight", "ArrowLeft", "*"].includes(key)) return false;
    const hasChildren = this.store.graph.childrenOf(row.branch).length > 0;
    if (key === "*") {
      this.#openHeaviest(row, 0);
      this.draw();
    } else if (hasChildren && row.opening.isOpen === (key === "ArrowLeft")) {
      this.#toggle(row);
    } else if (key === "ArrowRight") {
      if (hasChildren) rows.moveTo(rows.cursor + 1);
    } else if (row.branch.depth > 1) {
      rows.moveTo(items.findIndex(({ branch }) => branch === row.branch.parent));
    }
    return true;
  }
}
