// The layer with an arrow from each thread that wakes another, once there are few enough to tell
// apart. Each track draws its own part of an arrow.
/** @import { Schedule } from "../../data/schedule.js" */
/** @import { Layer } from "./layers.js" */
/** @import { Scale } from "./scale.js" */
import { colorOf } from "../../ui/palette.js";
import { ALL_TRACKS } from "./coverage.js";

const ARROW_ROOM = 10, ARROW_HEAD = 4; // pixels

/**
 * @param {Schedule} schedule
 * @param {Scale} scale
 * @param {number[]} order the tracks, from the top
 * @param {number} middle of a lane
 * @returns {Layer}
 */
export function arrowLayer(schedule, scale, order, middle) {
  const wakeUps = schedule.wakeUps(scale.from, scale.to, scale.width / ARROW_ROOM);
  const rows = new Map(order.map((track, row) => [track, row]));
  return {
    draw(context, track) {
      if (track === ALL_TRACKS) return;
      const bottom = context.canvas.height / devicePixelRatio;
      context.fillStyle = colorOf("arrow");
      for (const wakeUp of wakeUps) {
        const [from, to, own] = [wakeUp.from, wakeUp.to, track].map((each) => rows.get(each) ?? 0);
        const first = Math.min(from, to), last = Math.max(from, to);
        if (own < first || own > last) continue;
        const x = Math.floor(scale.xOf(wakeUp.time)), top = own === first ? middle : 0;
        context.fillRect(x, top, 1, (own === last ? middle : bottom) - top);
        if (own === from) context.fillRect(x - 1, middle - 1, 3, 3);
        if (own === to) drawHead(context, x, middle, Math.sign(to - from));
      }
    },
    describe: () => [],
  };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {number} x
 * @param {number} y
 * @param {number} direction 1 for down, -1 for up
 */
function drawHead(context, x, y, direction) {
  for (let row = 0; row <= ARROW_HEAD; row++)
    context.fillRect(x - row, y - direction * row, 2 * row + 1, 1);
}
