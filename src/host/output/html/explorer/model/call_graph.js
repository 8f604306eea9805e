// The selected stacks, merged by function from their roots or, inverted, from their innermost
// frames. A branch's children are worked out when they are asked for: few are ever wide enough.
/** @import { Selection } from "./selection.js" */
import { NO_FUNCTION, SITE_GUESSED } from "../data/stacks.js";
import { noAmount } from "./selection.js";

export class Branch {
  /**
   * @param {Branch | null} parent
   * @param {number} func
   * @param {number} flags
   */
  constructor(parent, func, flags) {
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.func = func;
    /** The flags that all of its sites have. */
    this.flags = flags;
    this.total = noAmount();
    this.self = noAmount();
    /** The part of the total in which the unwinder guessed this frame. */
    this.guessed = noAmount();
    /** @type {number[]} the nodes of the stacks that it merges */
    this.nodes = [];
    /** @type {number[]} if inverted, the innermost node of the stack that led to each of those */
    this.leaves = [];
    /** @type {Branch[] | null} */
    this.children = null;
  }

  /** The functions that lead to it. */
  get path() {
    const path = [];
    for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent) path.push(at.func);
    return path.reverse();
  }
}

export class CallGraph {
  /**
   * @param {Selection} selection
   * @param {boolean} inverted
   */
  constructor(selection, inverted) {
    this.selection = selection;
    this.inverted = inverted;
    this.root = new Branch(null, NO_FUNCTION, 0);
    this.root.total = selection.all;
    this.root.nodes = [0];
    /** @type {(Branch | undefined)[]} the branch that was last made for each function */
    this.latest = new Array(selection.profile.functions.length).fill(undefined);
  }

  /**
   * The heaviest first.
   * @param {Branch} branch
   */
  childrenOf(branch) {
    if (branch.children) return branch.children;
    const { selection } = this, { parent, end } = selection.stacks, { nodes, leaves } = branch;
    branch.children = [];
    if (!this.inverted) {
      for (const node of nodes) {
        for (let child = node + 1; child < end[node]; child = end[child])
          if (selection.passesThrough(child)) this.#merge(branch, child, child, end[child]);
      }
    } else if (!branch.parent) {
      for (let node = 1; node < selection.stacks.count; node++)
        if (selection.endsIn(node)) this.#merge(branch, node, node, node + 1);
    } else {
      for (let i = 0; i < nodes.length; i++)
        if (parent[nodes[i]]) this.#merge(branch, parent[nodes[i]], leaves[i], leaves[i] + 1);
    }
    return branch.children.sort((a, b) => b.total.weight - a.total.weight || a.func - b.func);
  }

  /**
   * Adds a node to the child that has its function, with the stacks that end from `first` to `end`.
   * @param {Branch} branch
   * @param {number} node
   * @param {number} first
   * @param {number} end
   */
  #merge(branch, node, first, end) {
    const { selection } = this;
    const func = selection.stacks.func[node], flags = selection.stacks.flags[node];
    let child = this.latest[func];
    if (child?.parent !== branch) {
      child = this.latest[func] = new Branch(branch, func, flags);
      branch.children?.push(child);
    }
    child.nodes.push(node);
    if (this.inverted) child.leaves.push(first);
    child.flags &= flags;
    selection.add(child.total, first, end);
    if (node === first) selection.add(child.self, node, node + 1);
    if (flags & SITE_GUESSED) selection.add(child.guessed, first, end);
  }

  /**
   * Follows a path for as far as the selection has it.
   * @param {number[]} path
   */
  follow(path) {
    let branch = this.root;
    for (const func of path) {
      const child = this.childrenOf(branch).find((candidate) => candidate.func === func);
      if (!child) break;
      branch = child;
    }
    return branch;
  }

  /**
   * For the heaviest stacks that have a wanted function: the paths to the first one.
   * @param {(func: number) => boolean} isWanted
   * @param {number} most
   */
  pathsTo(isWanted, most) {
    const { selection } = this, { stacks } = selection;
    /** @type {{node: number, weight: number}[]} */
    const found = [];
    let wantedUpTo = 0;
    selection.forEachNode((node) => {
      if (node >= wantedUpTo && isWanted(stacks.func[node])) wantedUpTo = stacks.end[node];
      if (node < wantedUpTo && selection.endsIn(node))
        found.push({ node, weight: selection.add(noAmount(), node, node + 1).weight });
    });
    return found.sort((a, b) => b.weight - a.weight).slice(0, most).map(({ node }) => {
      const path = stacks.functionsOf(node);
      if (this.inverted) path.reverse();
      return path.slice(0, path.findIndex(isWanted) + 1);
    });
  }
}
