// A table of source lines or of instructions, with their shares of one function.
/** @import { Annotation, Hits } from "../model/annotation.js" */
/** @import { Column } from "../ui/table.js" */
import { noAmount } from "../model/selection.js";
import { onKeys } from "../ui/dom.js";
import { Table, countColumn, nameCell, shareColumn } from "../ui/table.js";

/**
 * A row with the index -1 is a heading.
 * @typedef {{index: number, text: string}} CodeRow
 *
 * @typedef {object} CodeOptions
 * @property {"lines" | "instructions"} id
 * @property {string} title
 * @property {() => Annotation} annotation
 * @property {Column<CodeRow>[]} before the columns between the figures and the text
 * @property {Column<CodeRow>[]} after
 * @property {(text: string) => boolean} matches
 * @property {(index: number) => void} onMove
 * @property {(index: number) => void} [onOpen]
 */

export class CodeTable {
  /** @type {Set<number>} the indices that belong to the cursor of the other table */
  related = new Set();

  /** @param {CodeOptions} options */
  constructor({ id, title, annotation, before, after, matches, onMove, onOpen }) {
    this.allHits = () => annotation()[id];
    const amountOf = (/** @type {keyof Hits} */ part) => (/** @type {CodeRow} */ { index }) =>
      this.allHits()[index]?.[part] ?? noAmount();
    /** @type {Table<CodeRow>} */
    this.table = new Table({
      id, label: title,
      columns: [
        shareColumn("self", "Self", amountOf("own"), () => annotation().own),
        shareColumn("calls", "Calls", amountOf("called"), () => annotation().total),
        { ...countColumn("count", "Count", amountOf("own")), width: "60px" },
        ...before,
        { key: "text", title, width: "minmax(var(--text-width, 200px), 1fr)",
          cell: ({ text }) => nameCell(text) },
        ...after,
      ],
      decorate: ({ index, text }, row) => {
        row.classList.toggle("heading", index < 0);
        row.classList.toggle("related", this.related.has(index));
        row.classList.toggle("match", index >= 0 && matches(text));
      },
      onMove: ({ index }) => index >= 0 && onMove(index),
      onOpen: ({ index }) => index >= 0 && onOpen?.(index),
    });
    this.root = this.table.root;
    onKeys(this.root, ({ key }) => {
      if (key !== "n" && key !== "N") return false;
      const ranked = this.ranked(), place = ranked.indexOf(this.table.current?.index ?? -1);
      const next = ranked.at(key === "n" ? (place + 1) % ranked.length : Math.max(place, 0) - 1);
      if (next !== undefined) this.goTo(next);
      return true;
    });
  }

  /**
   * The indices that have any items, the heaviest first.
   * @param {Iterable<number>} among
   */
  ranked(among = this.allHits().keys()) {
    const hits = this.allHits();
    return [...among].filter((index) => hits[index].own.count + hits[index].called.count).sort(
      (a, b) => hits[b].own.weight - hits[a].own.weight ||
        hits[b].called.weight - hits[a].called.weight);
  }

  /** @param {number} wanted */
  #rowOf(wanted) {
    return this.table.items.findIndex(({ index }) => index === wanted);
  }

  /** @param {number} index */
  goTo(index) {
    this.table.rows.reveal(this.#rowOf(index), true);
    this.table.rows.moveTo(this.#rowOf(index));
  }

  /**
   * Marks rows, and scrolls to one of them.
   * @param {number[]} indices
   * @param {number | undefined} shown
   */
  relate(indices, shown) {
    this.related = new Set(indices);
    this.table.rows.cursor = shown === undefined ? -1 : this.#rowOf(shown);
    this.table.rows.reveal(this.table.rows.cursor, true);
  }
}
