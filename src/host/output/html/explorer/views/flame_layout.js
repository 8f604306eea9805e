// Where the frames of a flame graph lie.
/** @import { Branch, CallGraph } from "../model/call_graph.js" */

const NARROWEST_BOX = 1.5; // pixels

/** Rows beyond the needed ones tell how far the graph scrolls. They may merge so many nodes. */
const SPARE_WORK = 50000;

/**
 * A box has either a branch, or slivers: neighbours that are each too narrow to draw.
 * @typedef {{branch?: Branch, slivers?: Branch[], x: number, width: number}} Box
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
  let next = 0;
  for (; next < children.length && children[next].total.weight * scale >= NARROWEST_BOX; next++) {
    const width = children[next].total.weight * scale;
    row.push({ branch: children[next], x, width });
    x += width;
  }
  const slivers = children.slice(next);
  const width = slivers.reduce((sum, { total }) => sum + total.weight, 0) * scale;
  if (width >= NARROWEST_BOX) row.push({ slivers, x, width });
}
