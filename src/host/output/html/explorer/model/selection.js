// The items of one event that are in a span and on some threads, summed as `report` sums them.
/** @import { Profile, Series, Span } from "../data/profile.js" */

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
    if (event) this.#takeItems(event, span, tracksOfThreads(profile, tids));
    for (let node = 1, weight = 0, count = 0; node < weights.length; node++) {
      weights[node] = weight += weights[node];
      counts[node] = count += counts[node];
    }
    this.all = this.add(noAmount(), 0, this.stacks.count);
  }

  /**
   * @param {Series} event
   * @param {Span | null} span
   * @param {boolean[]} isChosen by track
   */
  #takeItems({ time, track, weight, stack }, span, isChosen) {
    const { ofTrack, weightsBefore, countsBefore } = this;
    for (let item = 0; item < time.length; item++) {
      if (!isInSpan(span, time[item])) continue;
      ofTrack[track[item]] += weight[item];
      if (!isChosen[track[item]]) continue;
      weightsBefore[stack[item] + 1] += weight[item];
      countsBefore[stack[item] + 1]++;
    }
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
    const { count, end } = this.stacks, counts = this.countsBefore;
    for (let node = 1; node < count;) {
      if (counts[end[node]] > counts[node]) visit(node++);
      else node = end[node];
    }
  }

  /**
   * The items whose stacks pass through these nodes, of which none may be below another.
   * @param {number[]} nodes
   */
  totalOf(nodes) {
    const total = noAmount();
    for (const node of nodes) this.add(total, node, this.stacks.end[node]);
    return total;
  }

  /** The functions on the selected stacks, by their own weight. Recursion adds to no total. */
  get functions() {
    if (this.#functions) return this.#functions;
    const { count, func, end, isOutermost } = this.stacks;
    const { weightsBefore: weights, countsBefore: counts } = this;
    // This loop is most of a redraw, so it sums in arrays and calls nothing.
    const [selfWeights, selfCounts, totalWeights, totalCounts] =
      Array.from({ length: 4 }, () => new Float64Array(this.profile.functions.length));
    for (let node = 1; node < count; node++) {
      const index = func[node];
      selfWeights[index] += weights[node + 1] - weights[node];
      selfCounts[index] += counts[node + 1] - counts[node];
      if (!isOutermost[node]) continue;
      totalWeights[index] += weights[end[node]] - weights[node];
      totalCounts[index] += counts[end[node]] - counts[node];
    }
    return this.#functions = [...totalCounts.keys()].filter((index) => totalCounts[index])
      .sort((a, b) => selfWeights[b] - selfWeights[a] || totalWeights[b] - totalWeights[a])
      .map((index) => ({
        func: index,
        self: { weight: selfWeights[index], count: selfCounts[index] },
        total: { weight: totalWeights[index], count: totalCounts[index] },
      }));
  }
}
