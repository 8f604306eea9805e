// Where one function is in the stacks. That is found once, and then summed for each selection.
/** @import { Stacks } from "../data/stacks.js" */
/** @import { Selection } from "./selection.js" */
import { NO_FUNCTION, SITE_GUESSED } from "../data/stacks.js";

/**
 * For each function at the other end of a call, the callee's nodes. Of a call that a stack has
 * several times only the outermost is listed, so that an item counts once.
 * @typedef {Map<number, number[]>} Calls
 */

export class Occurrences {
  /**
   * @param {Stacks} stacks
   * @param {number} chosen
   */
  constructor(stacks, chosen) {
    const { count, func, parent, end, flags } = stacks;
    /** @type {Calls} */
    this.callers = new Map();
    /** @type {Calls} */
    this.callees = new Map();
    for (let node = 1; node < count; node++) {
      const callee = func[node], caller = func[parent[node]];
      if ((callee === chosen) === (caller === chosen) || caller === NO_FUNCTION) continue;
      const [calls, other] = callee === chosen ? [this.callers, caller] : [this.callees, callee];
      const nodes = calls.get(other);
      if (!nodes) calls.set(other, [node]);
      else if (node >= end[nodes[nodes.length - 1]]) nodes.push(node);
    }
    this.guessed =
      stacks.outermostWhere((node) => func[node] === chosen && flags[node] & SITE_GUESSED);
  }
}

/**
 * Those of the calls that the selection has, the heaviest first.
 * @param {Calls} calls
 * @param {Selection} selection
 */
export function sumCalls(calls, selection) {
  return [...calls].map(([func, nodes]) => ({ func, total: selection.totalOf(nodes) }))
    .filter(({ total }) => total.count).sort((a, b) => b.total.weight - a.total.weight);
}
