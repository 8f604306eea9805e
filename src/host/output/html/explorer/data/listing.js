// A function's source and instructions, as annotate/listing.h describes them.
/** @import { Columns } from "./columns.js" */

/**
 * An index is -1 for none.
 * @typedef {{file: string, number: number, text: string}} Line
 *
 * @typedef {object} Place
 * @property {number} line
 * @property {number} outer the place of the call that it is inlined by
 * @property {string} func the name of the function that the line is in
 *
 * @typedef {object} Instruction
 * @property {string} address
 * @property {string} text
 * @property {string} comment
 * @property {string} starts the name of the function, at the first of a stretch
 * @property {number} place
 * @property {number} jumpsTo
 */

export class Listing {
  /**
   * @param {Columns} columns
   * @param {number} index
   */
  constructor(columns, index) {
    const texts = (/** @type {string} */ name) => columns.texts(`listing${index}.${name}`);
    const numbers = (/** @type {string} */ name) => columns.numbers(`listing${index}.${name}`);
    const [files, sources, names, mnemonics, comments, starts] =
      ["line_file", "line_text", "place_function", "text", "comment", "starts"].map(texts);
    const [lines, outers, places, targets, ofSites] =
      ["place_line", "place_outer", "place", "jumps_to", "site_instruction"].map(
        (name) => numbers(name).map((stored) => stored - 1));

    this.func = columns.numbers("listings.function")[index];
    this.notes = texts("note");
    /** @type {Line[]} */
    this.lines = Array.from(numbers("line_number"),
      (number, i) => ({ file: files[i], number, text: sources[i] }));
    /** @type {Place[]} */
    this.places = names.map((func, i) => ({ line: lines[i], outer: outers[i], func }));
    /** @type {Instruction[]} */
    this.instructions = texts("address").map((address, i) => ({ address, text: mnemonics[i],
      comment: comments[i], starts: starts[i], place: places[i], jumpsTo: targets[i] }));
    /** The instruction of each site that the function has. */
    this.instructionOfSite = new Map(Array.from(numbers("site"), (site, i) => [site, ofSites[i]]));
    this.jumpTargets = new Set(targets);
  }

  /**
   * An instruction's place, and then those of the calls that it is inlined by.
   * @param {number} instruction
   */
  placesOf(instruction) {
    const chain = [];
    for (let at = this.instructions[instruction].place; at >= 0; at = this.places[at].outer)
      chain.push(this.places[at]);
    return chain;
  }
}
