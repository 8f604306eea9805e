// Where the frames of a flame graph lie.
/** @import { Branch, CallGraph } from "../model/call_graph.js" */

const NARROWEST_BOX = 1.5; // pixels

/** Rows beyond those that are needed tell how far the graph scrolls. They may merge so many nodes. */
const SPARE_WORK = 50000;

/**
 * A box without a branch stands for neighbours that are each too narrow to draw.
 * @typedef {{branch: Branch | null, x: number, width: number}} Box
 */

/**
 * Gives the boxes of each row, from left to right. `zoomed` and its callers get the whole width.
 * @param {CallGraph} graph
 * @param {Branch} zoomed
 * @param {number} width
 * @param {number} neededRows
 */
export function layOutFlame(graph, zoomed, width, neededRows) {
  /** @type {Box[][]} */
  const rows = [];
  for (let branch = /** @type {Branch | null} */ (zoomed); branch; branch = branch.parent)
    rows.push([{ branch, x: 0, width }]);
  rows.reverse();

  const scale = zoomed.total.weight && width / zoomed.total.weight;
  for (let work = 0; work < SPARE_WORK;) {
    /** @type {Box[]} */
    const row = [];
    for (const { branch, x } of rows[rows.length - 1]) {
      if (!branch) continue;
      placeChildren(graph.childrenOf(branch), x, scale, row);
      if (rows.length > neededRows) work += branch.nodes.length;
    }
    if (!row.length) break;
    rows.push(row);
  }
  return rows;
}

/**
 * @param {Branch[]} children the heaviest first
 * @param {number} x
 * @param {number} scale
 * @param {Box[]} row
 */
function placeChildren(children, x, scale, row) {
  let rest = 0;
  for (const branch of children) {
    const width = branch.total.weight * scale;
    if (width < NARROWEST_BOX) {
      rest += width;
    } else {
      row.push({ branch, x, width });
      x += width;
    }
  }
  if (rest >= NARROWEST_BOX) row.push({ branch: null, x, width: rest });
}
