// The tree of all stacks, as html/stacks.h describes it.
/** @import { Columns } from "./columns.js" */

export const SITE_KERNEL = 1, SITE_INLINED = 2, SITE_GUESSED = 4, SITE_CUT = 8, SITE_LABEL = 16;

export const NO_FUNCTION = -1;

/**
 * Node 0 is the root, which has no function. Nodes are numbered depth first, so those below a node
 * are the ones after it and before its `end`. Sums over a subtree then need no recursion.
 */
export class Stacks {
  /** @param {Columns} columns */
  constructor(columns) {
    const sites = columns.numbers("nodes.site");
    const functions = columns.numbers("sites.function"), flags = columns.numbers("sites.flags");
    const count = sites.length + 1;
    const parents = readParents(columns, count);
    const sizes = new Int32Array(count).fill(1);
    for (let stored = count - 1; stored > 0; stored--) sizes[parents[stored]] += sizes[stored];

    this.count = count;
    /** The node for each number in the file. */
    this.nodeOfStored = new Int32Array(count);
    this.parent = new Int32Array(count);
    this.end = new Int32Array(count).fill(count);
    this.site = new Int32Array(count).fill(-1);
    this.func = new Int32Array(count).fill(NO_FUNCTION);
    this.flags = new Uint8Array(count);

    const nextChild = new Int32Array(count).fill(1);
    for (let stored = 1; stored < count; stored++) {
      const node = nextChild[parents[stored]], site = sites[stored - 1];
      nextChild[parents[stored]] += sizes[stored];
      nextChild[stored] = node + 1;
      this.nodeOfStored[stored] = node;
      this.parent[node] = this.nodeOfStored[parents[stored]];
      this.end[node] = node + sizes[stored];
      this.site[node] = site;
      this.func[node] = functions[site];
      this.flags[node] = flags[site];
    }

    /** For each node, 1 if its function is not also among its callers. */
    this.isOutermost = new Uint8Array(count);
    const seenUpTo = new Int32Array(functions.reduce((most, func) => Math.max(most, func + 1), 0));
    for (let node = 1; node < count; node++) {
      if (node < seenUpTo[this.func[node]]) continue;
      seenUpTo[this.func[node]] = this.end[node];
      this.isOutermost[node] = 1;
    }
  }

  /**
   * The nodes that pass a test, and are not below another that does.
   * @param {(node: number) => unknown} test
   */
  outermostWhere(test) {
    const nodes = [];
    for (let node = 1; node < this.count; node++) {
      if (!test(node)) continue;
      nodes.push(node);
      node = this.end[node] - 1;
    }
    return nodes;
  }

  /**
   * The functions of a stack, from the outermost.
   * @param {number} node
   */
  functionsOf(node) {
    const path = [];
    for (; node; node = this.parent[node]) path.push(this.func[node]);
    return path.reverse();
  }
}

/**
 * @param {Columns} columns
 * @param {number} count
 */
function readParents(columns, count) {
  const parents = new Int32Array(count), ofForks = columns.numbers("forks.parent");
  for (let stored = 1; stored < count; stored++) parents[stored] = stored - 1;
  columns.numbers("forks.node").forEach((stored, i) => parents[stored] = ofForks[i]);
  return parents;
}
