// Rows with columns.
/** @import { Amount } from "../model/selection.js" */
/** @import { Child } from "./dom.js" */
import { button, element, piece } from "./dom.js";
import { countText, percentText } from "./figures.js";
import { Rows } from "./rows.js";

const TABLE_ROW_HEIGHT = 20;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {string} width in CSS
 * @property {boolean} [numeric] it is aligned to the right, and sorts the largest first
 * @property {(item: Item) => Child} cell
 * @property {(item: Item) => number | string} [sortsBy]
 */

/**
 * @template Item
 * @typedef {object} TableOptions
 * @property {string} id
 * @property {string} label
 * @property {string} [role]
 * @property {Column<Item>[]} columns
 * @property {(item: Item, row: HTMLElement) => void} [decorate]
 * @property {(item: Item) => void} [onMove]
 * @property {(item: Item, event: MouseEvent) => void} [onClick]
 * @property {(item: Item) => void} [onOpen]
 * @property {(sort: string) => void} [onSort] with a column's key, and "-" for the opposite order
 */

/** @template Item */
export class Table {
  /** @param {TableOptions<Item>} options */
  constructor(options) {
    const { id, label, role, columns } = options;
    this.options = options;
    /** @type {Item[]} */
    this.items = [];
    this.sort = "";
    this.headers = columns.map((column) => this.#makeHeader(column));
    this.rows = new Rows({
      id, label, role,
      height: TABLE_ROW_HEIGHT,
      head: element("div", { class: "head", role: "row" }, ...this.headers),
      makeRow: (index) => this.#makeRow(this.items[index]),
      onMove: (index) => options.onMove?.(this.items[index]),
      onClick: (index, event) => options.onClick?.(this.items[index], event),
      onOpen: (index) => options.onOpen?.(this.items[index]),
    });
    this.root = this.rows.root;
    this.root.classList.add("table");
    this.root.style.setProperty("--columns", columns.map(({ width }) => width).join(" "));
  }

  /** @param {Column<Item>} column */
  #makeHeader({ key, title, numeric, sortsBy }) {
    const { id, onSort } = this.options;
    const sort = () => onSort?.(this.sort === key ? `-${key}` : key);
    return element("div", { role: "columnheader", class: numeric ? "number" : "" },
      sortsBy ? button(`${id}-by-${key}`, title, "Sort by this column", sort) : title);
  }

  /** @param {Item} item */
  #makeRow(item) {
    const row = element("div", {}, ...this.options.columns.map(({ key, numeric, cell }) =>
      element("div", { "role": "gridcell", "class": numeric ? "number" : "", "data-key": key },
        cell(item))));
    this.options.decorate?.(item, row);
    return row;
  }

  /**
   * Gives a sorted copy, and marks the column's header.
   * @param {Item[]} items
   * @param {string} sort
   */
  sorted(items, sort) {
    const opposite = sort.startsWith("-"), { columns } = this.options;
    const index = columns.findIndex(({ key }) => key === sort.slice(Number(opposite)));
    const { numeric, sortsBy = () => 0 } = columns[index];
    const sign = Boolean(numeric) === opposite ? 1 : -1;
    this.sort = sort;
    this.headers.forEach((header, i) =>
      header.ariaSort = i !== index ? null : sign > 0 ? "ascending" : "descending");
    return items.map((item) => ({ item, value: sortsBy(item) }))
      .sort((a, b) => sign * (Number(a.value > b.value) - Number(a.value < b.value)))
      .map(({ item }) => item);
  }

  /**
   * @param {Item[]} items
   * @param {number} [cursor] it stays where it was unless this is given
   */
  show(items, cursor) {
    this.items = items;
    this.rows.show(items.length, cursor);
  }

  /** @returns {Item | undefined} */
  get current() {
    return this.items[this.rows.cursor];
  }
}

/**
 * A share, over a bar of its length.
 * @template Item
 * @param {string} key
 * @param {string} title
 * @param {(item: Item) => Amount} amountOf
 * @param {() => Amount} whole
 * @returns {Column<Item>}
 */
export function shareColumn(key, title, amountOf, whole) {
  return {
    key, title, width: "72px", numeric: true,
    cell(item) {
      const amount = amountOf(item);
      if (!amount.count) return "";
      const text = percentText(amount, whole());
      return element("span", { class: "share" },
        element("span", { class: "bar", style: `width: ${text}` }), piece("", text));
    },
  };
}

/**
 * @template Item
 * @param {string} key
 * @param {string} title
 * @param {(item: Item) => Amount} amountOf
 * @returns {Column<Item>}
 */
export function countColumn(key, title, amountOf) {
  return {
    key, title, width: "76px", numeric: true,
    cell: (item) => amountOf(item).count ? countText(amountOf(item).count) : "",
  };
}

/**
 * Text from the recording, whole in a tooltip where the cell cuts it.
 * @param {string} text
 */
export function nameCell(text) {
  return element("span", { class: "name", title: text }, text);
}
