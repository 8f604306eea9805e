// The source and the instructions of the chosen function, side by side.
/** @import { Listing, Place } from "../data/listing.js" */
/** @import { Store } from "../model/state.js" */
/** @import { CodeRow } from "./code_table.js" */
import { NO_FUNCTION } from "../data/stacks.js";
import { Annotation } from "../model/annotation.js";
import { Remembered } from "../model/state.js";
import { clamp, element, piece, present } from "../ui/dom.js";
import { amountText, percentText } from "../ui/figures.js";
import { nameCell } from "../ui/table.js";
import { CodeTable } from "./code_table.js";

const LETTER_WIDTH = 7.3, CELL_PADDING = 14; // pixels
const WIDEST_LINE = 200; // letters

const NOT_ANNOTATED = "This page holds no source and no instructions. " +
  "'perflet export --annotate' adds those of the hot functions.";
const NOT_HOT = "This function is not among the hot ones, whose code the page holds. " +
  "'perflet annotate' shows any.";

export class SourceView {
  /** @type {Remembered<Annotation>} */
  #annotations = new Remembered();
  /** @type {Listing | undefined} several builds of one function have a listing each */
  #listing;
  /** @type {Listing[]} */
  #offered = [];
  /** @type {Listing | undefined} the one that the tables have */
  #shown;

  /** @param {Store} store */
  constructor(store) {
    const shared = { annotation: () => this.#annotation,
      matches: (/** @type {string} */ text) => store.search.matches(text) };
    this.store = store;
    this.lines = new CodeTable({
      ...shared, id: "lines", title: "Source", after: [],
      before: [{ key: "line", title: "Line", width: "56px", numeric: true, cell: ({ index }) =>
        index >= 0 && piece("faint", String(this.#annotation.listing.lines[index].number)) }],
      onMove: (line) => this.#relateToLine(line),
    });
    this.instructions = new CodeTable({
      ...shared, id: "instructions", title: "Instruction",
      before: [{ key: "address", title: "Address", width: "var(--address-width)",
        cell: ({ index }) => index >= 0 && piece("name faint", this.#addressOf(index)) }],
      after: [{ key: "place", title: "Line", width: "130px",
        cell: ({ index }) => index >= 0 && this.#placeOf(index) }],
      onMove: (instruction) => this.#relateToInstruction(instruction),
      onOpen: (instruction) => {
        const { jumpsTo } = this.#annotation.listing.instructions[instruction];
        if (jumpsTo >= 0) this.instructions.goTo(jumpsTo);
      },
    });
    this.choice = element("select", { "id": "listed", "aria-label": "Function" });
    this.choice.addEventListener("change", () => {
      this.#listing = this.#offered[this.choice.selectedIndex];
      store.change({ func: this.#listing.func });
    });
    this.facts = element("div", { id: "annotated" });
    this.tables = element("div", { id: "code" }, this.lines.root, this.instructions.root);
    this.origin = element("div", { id: "origin", class: "foot" });
    this.root = element("div", { class: "stacked", tabindex: -1 },
      element("div", { id: "code-head" }, this.choice, this.facts), this.tables, this.origin);
  }

  get focus() {
    if (!this.#listing) return this.root;
    return this.lines.root.hidden ? this.instructions.root : this.lines.root;
  }

  get #annotation() {
    const { selection } = this.store, listing = /** @type {Listing} */ (this.#shown);
    return this.#annotations.get([listing, selection], () => new Annotation(listing, selection));
  }

  draw() {
    const { profile, selection } = this.store;
    this.#offerListings();
    const listing = this.#listing, isNew = listing !== this.#shown;
    this.tables.hidden = this.origin.hidden = !listing;
    if (!listing) {
      this.facts.replaceChildren(profile.listings.length ? NOT_HOT : NOT_ANNOTATED);
      return;
    }
    this.#shown = listing;
    const { own, total } = this.#annotation, { all, event } = selection;
    this.facts.replaceChildren(...present([
      piece("", `In its code ${percentText(own, all)}: ${amountText(own, event)}`),
      total.count > own.count &&
        piece("", `with what it calls ${percentText(total, all)}: ${amountText(total, event)}`),
      ...listing.notes.map((note) => piece("warning", note)),
    ]));
    if (isNew) this.#fillTables(listing);
    this.lines.table.rows.draw();
    this.instructions.table.rows.draw();
  }

  /** Lists the functions that have code, by their weight in the selection, and takes one. */
  #offerListings() {
    const { profile: { listings, functions }, selection, state } = this.store;
    const rows = new Map(selection.functions.map((row, rank) => [row.func, { ...row, rank }]));
    const rankOf = (/** @type {Listing} */ { func }) => rows.get(func)?.rank ?? rows.size;
    this.#offered = [...listings].sort((a, b) => rankOf(a) - rankOf(b));
    if (state.func === NO_FUNCTION) [this.#listing] = this.#offered;
    else if (this.#listing?.func !== state.func)
      this.#listing = listings.find(({ func }) => func === state.func);

    this.choice.hidden = !listings.length;
    this.choice.replaceChildren(...this.#offered.map((listing) => {
      const { name, module } = functions[listing.func], row = rows.get(listing.func);
      const builds = listings.filter(({ func }) => func === listing.func);
      const build = builds.length > 1 ? `, build ${builds.indexOf(listing) + 1}` : "";
      const self = row ? percentText(row.self, selection.all) : "0%";
      return element("option", {},
        `${name} (${module}${build}): self ${self}${build && " in all builds"}`);
    }));
    this.choice.selectedIndex = this.#listing ? this.#offered.indexOf(this.#listing) : -1;
  }

  /** @param {Listing} listing */
  #fillTables(listing) {
    const letters = (listing.instructions.at(-1)?.address.length ?? 0) + 4;
    const widest = listing.lines.reduce(
      (most, { text }) => Math.max(most, text.replaceAll("\t", "    ").length), 0);
    const pixels = (/** @type {number} */ count) => `${count * LETTER_WIDTH + CELL_PADDING}px`;
    this.tables.style.setProperty("--address-width", pixels(Math.max(letters, 8)));
    this.lines.root.style.setProperty("--text-width", pixels(clamp(widest, 25, WIDEST_LINE)));
    this.lines.root.hidden = !listing.lines.length;
    this.lines.related = this.instructions.related = new Set();
    this.lines.table.show(lineRows(listing), -1);
    this.instructions.table.show(instructionRows(listing), -1);
    const table = listing.lines.length ? this.lines : this.instructions;
    table.goTo(table.ranked()[0] ?? 0);
  }

  /** @param {number} line */
  #relateToLine(line) {
    const { listing } = this.#annotation;
    const own = [...listing.instructions.keys()].filter(
      (instruction) => listing.placesOf(instruction).some((place) => place.line === line));
    const hottest = this.instructions.ranked(own)[0] ?? own[0];
    this.lines.relate([], line);
    this.instructions.relate(own, hottest);
    this.#showOrigin(hottest);
  }

  /** @param {number} instruction */
  #relateToInstruction(instruction) {
    const { listing } = this.#annotation, { jumpsTo } = listing.instructions[instruction];
    const lines = listing.placesOf(instruction).map(({ line }) => line).filter((line) => line >= 0);
    this.instructions.relate(jumpsTo >= 0 ? [jumpsTo] : [], instruction);
    this.lines.relate(lines, lines[0]);
    this.#showOrigin(instruction);
  }

  /**
   * Gives an instruction in full, with the calls that it is inlined by.
   * @param {number | undefined} index
   */
  #showOrigin(index) {
    const { listing } = this.#annotation;
    const text = this.instructions.table.items.find((row) => row.index === index)?.text ?? "";
    const places = index === undefined ? [] : listing.placesOf(index).map(
      (place) => positionText(listing, place) + (place.func && ` in ${place.func}`));
    this.origin.replaceChildren(nameCell(`${text}    ${places.join(" ← ")}`));
  }

  /** @param {number} index */
  #addressOf(index) {
    const { instructions, jumpTargets } = this.#annotation.listing;
    const { address, jumpsTo } = instructions[index];
    const jump = jumpsTo < 0 ? "" : jumpsTo > index ? " ↓" : " ↑";
    return `${jumpTargets.has(index) ? "▸" : " "} ${address}${jump}`;
  }

  /** @param {number} index */
  #placeOf(index) {
    const { listing } = this.#annotation, places = listing.placesOf(index);
    const cell = nameCell(places.length ? positionText(listing, places[0]) : "");
    cell.classList.add(places.length > 1 ? "inlined" : "faint");
    return cell;
  }
}

/**
 * @param {Listing} listing
 * @param {Place} place
 */
function positionText({ lines }, { line }) {
  return line < 0 ? "no line" : `${lines[line].file.split("/").at(-1)}:${lines[line].number}`;
}

/**
 * With a heading for each file, and one where lines are left out.
 * @param {Listing} listing
 * @returns {CodeRow[]}
 */
function lineRows({ lines }) {
  return lines.flatMap(({ file, number, text }, index) => {
    const before = lines[index - 1];
    const heading = before?.file !== file ? file : before.number + 1 < number && text ? "…" : "";
    return [...heading ? [{ index: -1, text: heading }] : [], { index, text }];
  });
}

/**
 * @param {Listing} listing
 * @returns {CodeRow[]}
 */
function instructionRows({ instructions }) {
  return instructions.flatMap(({ starts, text, comment }, index) => [
    ...starts ? [{ index: -1, text: `in ${starts}` }] : [],
    { index, text: comment ? `${text}  <${comment}>` : text },
  ]);
}
