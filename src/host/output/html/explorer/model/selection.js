// The items of one event that are in a span and on some threads, summed as `report` sums them.
/** @import { Profile, Series, Span } from "../data/profile.js" */
import { NO_FUNCTION } from "../data/stacks.js";

/**
 * A sample weighs its period, and a call or a wait its duration.
 * @typedef {{weight: number, count: number}} Amount
 * @typedef {{func: number, self: Amount, total: Amount}} FunctionRow
 */

export const noAmount = () => ({ weight: 0, count: 0 });

/**
 * As with --time, something that lasts belongs where it ended.
 * @param {Span | null} span
 * @param {number} time
 */
export function isInSpan(span, time) {
  return !span || (time >= span[0] && time <= span[1]);
}

/**
 * For each track, whether it is of these threads. As with --tid, what has no thread passes.
 * @param {Profile} profile
 * @param {number[]} tids
 */
export function tracksOfThreads(profile, tids) {
  const chosen = new Set(tids);
  return profile.tracks.map(({ name, tid }) => !chosen.size || !name || chosen.has(tid));
}

export class Selection {
  /** @type {FunctionRow[] | undefined} */
  #functions;

  /**
   * @param {Profile} profile
   * @param {Series | undefined} event a recording may have none
   * @param {Span | null} span
   * @param {number[]} tids
   */
  constructor(profile, event, span, tids) {
    this.profile = profile;
    this.stacks = profile.stacks;
    this.event = event;
    /** The weight in the span on each track, whether or not its thread is chosen. */
    this.ofTrack = new Float64Array(profile.tracks.length);

    // At each node: the sum of the items whose stacks end in an earlier node.
    const weights = this.weightsBefore = new Float64Array(this.stacks.count + 1);
    const counts = this.countsBefore = new Uint32Array(this.stacks.count + 1);
    const isChosen = tracksOfThreads(profile, tids);
    for (let item = 0; event && item < event.time.length; item++) {
      if (!isInSpan(span, event.time[item])) continue;
      this.ofTrack[event.track[item]] += event.weight[item];
      if (!isChosen[event.track[item]]) continue;
      weights[event.stack[item] + 1] += event.weight[item];
      counts[event.stack[item] + 1]++;
    }
    for (let node = 1; node < weights.length; node++) {
      weights[node] += weights[node - 1];
      counts[node] += counts[node - 1];
    }
    this.all = this.add(noAmount(), 0, this.stacks.count);
  }

  /**
   * Adds the items whose stacks end in the nodes from `first` up to `end`.
   * @param {Amount} amount
   * @param {number} first
   * @param {number} end
   */
  add(amount, first, end) {
    amount.weight += this.weightsBefore[end] - this.weightsBefore[first];
    amount.count += this.countsBefore[end] - this.countsBefore[first];
    return amount;
  }

  /** @param {number} node */
  passesThrough(node) {
    return this.countsBefore[this.stacks.end[node]] > this.countsBefore[node];
  }

  /** @param {number} node */
  endsIn(node) {
    return this.countsBefore[node + 1] > this.countsBefore[node];
  }

  /**
   * Visits the nodes that the selected stacks pass through, each before those below it.
   * @param {(node: number) => void} visit
   */
  forEachNode(visit) {
    const { count, end } = this.stacks;
    for (let node = 1; node < count;) {
      if (this.passesThrough(node)) visit(node++);
      else node = end[node];
    }
  }

  /**
   * Gives each group the items whose stacks have a node of that group. An item counts once in a
   * group, however many such nodes it has, so recursion adds nothing.
   * @param {number} groupCount
   * @param {(node: number) => number} groupOf negative for none
   */
  totalsBy(groupCount, groupOf) {
    /** @type {Map<number, Amount>} */
    const totals = new Map();
    const countedUpTo = new Int32Array(groupCount), { end } = this.stacks;
    this.forEachNode((node) => {
      const group = groupOf(node);
      if (group < 0 || node < countedUpTo[group]) return;
      countedUpTo[group] = end[node];
      const total = totals.get(group);
      if (total) this.add(total, node, end[node]);
      else totals.set(group, this.add(noAmount(), node, end[node]));
    });
    return totals;
  }

  /**
   * The items with such a node anywhere in their stacks.
   * @param {(node: number) => unknown} test
   */
  totalWhere(test) {
    const { count, end } = this.stacks, total = noAmount();
    for (let node = 1; node < count;) {
      if (!this.passesThrough(node)) node = end[node];
      else if (test(node)) this.add(total, node, node = end[node]);
      else node++;
    }
    return total;
  }

  /** The functions on the selected stacks, by their own weight. */
  get functions() {
    if (this.#functions) return this.#functions;
    const { func } = this.stacks;
    /** @type {FunctionRow[]} */
    const rows = [], byFunction = new Array(this.profile.functions.length);
    for (const [index, total] of this.totalsBy(byFunction.length, (node) => func[node]))
      rows.push(byFunction[index] = { func: index, self: noAmount(), total });
    this.forEachNode((node) => {
      if (this.endsIn(node)) this.add(byFunction[func[node]].self, node, node + 1);
    });
    rows.sort((a, b) => b.self.weight - a.self.weight || b.total.weight - a.total.weight);
    return this.#functions = rows;
  }

  /**
   * The callers of a function, or its callees, by weight. It is never among them itself.
   * @param {number} chosen
   * @param {boolean} callers
   */
  neighbours(chosen, callers) {
    const { func, parent } = this.stacks;
    const totals = this.totalsBy(this.profile.functions.length, (node) => {
      const near = func[callers ? node : parent[node]], far = func[callers ? parent[node] : node];
      return near === chosen && far !== chosen ? far : NO_FUNCTION;
    });
    return [...totals].map(([index, total]) => ({ func: index, total }))
      .sort((a, b) => b.total.weight - a.total.weight);
  }
}
