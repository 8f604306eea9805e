// A scrolling list with a cursor, of which only the rows in view are elements.
import { clamp, element, onKeys, onResize } from "./dom.js";

/** Browsers limit how tall an element can be. */
export const MOST_ROWS = 500000;

/**
 * @typedef {object} RowsOptions
 * @property {string} id
 * @property {string} label for a screen reader
 * @property {string} [role] "grid" unless it is given
 * @property {number} height of a row, in pixels
 * @property {HTMLElement} head stays in view above the rows
 * @property {(index: number) => HTMLElement} makeRow
 * @property {(index: number) => void} [onMove] the user has moved the cursor there
 * @property {(index: number, event: MouseEvent) => void} [onClick] after that, for a click
 * @property {(index: number) => void} [onOpen] for Enter, or a double click
 */

export class Rows {
  /** @param {RowsOptions} options */
  constructor(options) {
    const { id, label, role = "grid", head, height } = options;
    this.options = options;
    this.count = 0;
    this.cursor = -1;
    /** The rows that are elements now: from `first` up to `end`. */
    this.first = this.end = 0;
    this.body = element("div", { class: "body", role: "rowgroup" });
    this.root = element("div", { id, "class": "rows", role, "tabindex": 0, "aria-label": label,
      "style": `--row-height: ${height}px` }, head, this.body);

    this.root.addEventListener("scroll", () => this.draw());
    onResize(this.root, () => this.draw());
    onKeys(this.root, (event) => event.target === this.root && this.#takeKey(event.key));
    this.body.addEventListener("click", (event) => {
      const index = this.indexAt(event);
      // A drag over text is for copying it, and new rows would end that.
      if (index < 0 || getSelection()?.isCollapsed === false) return;
      this.moveTo(index);
      options.onClick?.(index, event);
    });
    // The first click has replaced the row, so the browser may send no dblclick.
    this.body.addEventListener("mousedown", (event) => {
      if (event.detail < 2 && !event.shiftKey) return;
      event.preventDefault();
      if (event.detail === 2 && this.indexAt(event) >= 0) options.onOpen?.(this.indexAt(event));
    });
  }

  /**
   * Negative outside the rows.
   * @param {MouseEvent} event
   */
  indexAt({ clientY }) {
    const { top } = this.body.getBoundingClientRect();
    const index = Math.floor((clientY - top) / this.options.height);
    return index < this.count ? index : -1;
  }

  /**
   * @param {number} count
   * @param {number} cursor
   */
  show(count, cursor = this.cursor) {
    this.count = Math.min(count, MOST_ROWS);
    this.cursor = cursor < this.count ? cursor : -1;
    this.body.style.height = `${this.count * this.options.height}px`;
    this.root.ariaRowCount = String(this.count + 1);
    this.draw();
  }

  draw() {
    const { id, height, makeRow } = this.options, rows = [];
    this.first = Math.floor(this.root.scrollTop / height);
    this.end = Math.min(this.first + Math.ceil(this.#room / height) + 1, this.count);
    this.root.removeAttribute("aria-activedescendant");
    for (let index = this.first; index < this.end; index++) {
      const row = makeRow(index);
      row.id = `${id}-${index}`;
      row.role = "row";
      row.ariaRowIndex = String(index + 2);
      row.classList.add("row");
      row.style.top = `${index * height}px`;
      if (index === this.cursor) {
        row.classList.add("cursor");
        this.root.setAttribute("aria-activedescendant", row.id);
      }
      rows.push(row);
    }
    this.body.replaceChildren(...rows);
  }

  get #room() {
    return this.root.clientHeight - this.options.head.offsetHeight;
  }

  /**
   * Scrolls to a row that is out of view: just far enough, or else to put it in the middle.
   * @param {number} index
   * @param {boolean} centred
   */
  reveal(index, centred) {
    const { height } = this.options, top = index * height, was = this.root.scrollTop;
    const nearest = clamp(was, Math.min(top + height - this.#room, top), top);
    if (index >= 0 && nearest !== was)
      this.root.scrollTop = centred ? top - (this.#room - height) / 2 : nearest;
    this.draw();
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.count) return;
    this.cursor = clamp(index, 0, this.count - 1);
    this.reveal(this.cursor, false);
    this.options.onMove?.(this.cursor);
  }

  /** @param {string} key */
  #takeKey(key) {
    const { height, onOpen } = this.options;
    const page = Math.max(Math.floor(this.#room / height) - 1, 1);
    const step = new Map([["ArrowUp", -1], ["ArrowDown", 1], ["PageUp", -page], ["PageDown", page],
      ["Home", -Infinity], ["End", Infinity]]).get(key);
    if (step) this.moveTo(this.cursor + step);
    else if (key === "Enter" && this.cursor >= 0 && onOpen) onOpen(this.cursor);
    else return false;
    return true;
  }
}
