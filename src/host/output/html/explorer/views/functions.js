// The table of functions, as `report` has it.
/** @import { FunctionRow } from "../model/selection.js" */
/** @import { Store } from "../model/state.js" */
import { Remembered } from "../model/state.js";
import { Table, countColumn, nameCell, shareColumn } from "../ui/table.js";

export const FUNCTION_SORTS = ["self", "total", "self-count", "total-count", "name", "module"];

export class FunctionsView {
  /** @type {Remembered<FunctionRow[]>} */
  #rows = new Remembered();

  /** @param {Store} store */
  constructor(store) {
    const { functions } = store.profile, whole = () => store.selection.all;
    const self = (/** @type {FunctionRow} */ row) => row.self;
    const total = (/** @type {FunctionRow} */ row) => row.total;
    this.store = store;
    /** @type {Table<FunctionRow>} */
    this.table = new Table({
      id: "functions", label: "Functions",
      columns: [
        { ...shareColumn("self", "Self", self, whole), sortsBy: (row) => row.self.weight },
        { ...shareColumn("total", "Total", total, whole), sortsBy: (row) => row.total.weight },
        { ...countColumn("self-count", "Count", self), sortsBy: (row) => row.self.count },
        { ...countColumn("total-count", "In total", total), sortsBy: (row) => row.total.count },
        { key: "name", title: "Function", width: "minmax(200px, 1fr)",
          cell: ({ func }) => nameCell(functions[func].name),
          sortsBy: ({ func }) => functions[func].name },
        { key: "module", title: "Module", width: "150px",
          cell: ({ func }) => nameCell(functions[func].module),
          sortsBy: ({ func }) => functions[func].module },
      ],
      onMove: ({ func }) => store.change({ func }, "replace"),
      onOpen: ({ func }) => store.change({ func, view: "source" }),
      onSort: (sort) => store.change({ sort }, "replace"),
    });
    this.root = this.focus = this.table.root;
  }

  draw() {
    const { selection, search, state } = this.store, was = this.table.current?.func;
    const rows = this.#rows.get([selection, search, state.sort], () => this.table.sorted(
      selection.functions.filter(({ func }) => !search.text || search.hasFunction[func]),
      state.sort));
    const cursor = rows.findIndex(({ func }) => func === state.func);
    this.table.show(rows, cursor);
    if (cursor >= 0 && state.func !== was) this.table.rows.reveal(cursor, true);
  }
}
