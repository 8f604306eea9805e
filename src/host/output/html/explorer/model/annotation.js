// The selected items on each instruction and line of a listing, as `annotate` counts them.
/** @import { Listing } from "../data/listing.js" */
/** @import { Amount, Selection } from "./selection.js" */
import { SITE_INLINED } from "../data/stacks.js";
import { noAmount } from "./selection.js";

/**
 * `own` was taken at that code, and `called` in what it calls. For a line, `called` also has the
 * code that is inlined there.
 * @typedef {{own: Amount, called: Amount}} Hits
 */

const noHits = () => ({ own: noAmount(), called: noAmount() });

/**
 * @param {Amount} sum
 * @param {Amount} more
 */
function addAmount(sum, more) {
  sum.weight += more.weight;
  sum.count += more.count;
}

export class Annotation {
  /**
   * @param {Listing} listing
   * @param {Selection} selection
   */
  constructor(listing, selection) {
    this.listing = listing;
    this.instructions = listing.instructions.map(noHits);
    this.lines = listing.lines.map(noHits);
    /** In the function's code, and with what it calls. */
    this.own = noAmount();
    this.total = noAmount();
    this.#countInstructions(selection);
    this.#countLines();
  }

  /**
   * An item counts once, at the innermost frame that the function has in its stack.
   * @param {Selection} selection
   */
  #countInstructions(selection) {
    const { count, parent, site, func, flags } = selection.stacks, { listing } = this;
    const innermost = new Int32Array(count), isOwn = new Uint8Array(count);
    selection.forEachNode((node) => {
      const isListed = func[node] === listing.func && listing.instructionOfSite.has(site[node]);
      innermost[node] = isListed ? node : innermost[parent[node]];
      isOwn[node] = isListed ? 1 : flags[node] & SITE_INLINED && isOwn[parent[node]];
      if (!innermost[node] || !selection.endsIn(node)) return;
      const hits = this.instructions[listing.instructionOfSite.get(site[innermost[node]]) ?? -1];
      if (hits) selection.add(isOwn[node] ? hits.own : hits.called, node, node + 1);
      if (isOwn[node]) selection.add(this.own, node, node + 1);
      selection.add(this.total, node, node + 1);
    });
  }

  #countLines() {
    this.instructions.forEach(({ own, called }, instruction) => {
      if (!own.count && !called.count) return;
      const lines = this.listing.placesOf(instruction).map(({ line }) => line);
      lines.forEach((line, depth) => {
        if (line < 0 || lines.indexOf(line) < depth) return;
        addAmount(depth ? this.lines[line].called : this.lines[line].own, own);
        addAmount(this.lines[line].called, called);
      });
    });
  }
}
