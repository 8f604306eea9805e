// Selects a span of the timeline, by dragging and by the arrow keys.
/** @import { Span } from "../../data/profile.js" */
/** @import { Store } from "../../model/state.js" */
/** @import { Scale } from "./scale.js" */
import { clamp, onKeys } from "../../ui/dom.js";

const LEAST_DRAG = 3, EDGE_REACH = 4; // pixels
const KEY_STEPS = 20; // across the timeline

export class SpanInput {
  /** @type {{pressed: number, anchor: number, hasMoved: boolean} | null} */
  #drag = null;

  /**
   * @param {Store} store
   * @param {HTMLElement} root it outlasts the tracks in it, so it can keep the pointer
   * @param {() => Scale} scale
   * @param {(event: MouseEvent) => number} xOf the place on a track
   */
  constructor(store, root, scale, xOf) {
    this.store = store;
    this.scale = scale;
    root.addEventListener("pointerdown", (event) => {
      const isOnPlot = event.target instanceof Element && event.target.closest(".plot");
      if (event.button || !isOnPlot) return;
      root.setPointerCapture(event.pointerId);
      const pressed = xOf(event);
      const anchor = this.#otherEdge(pressed) ?? scale().roundTimeAt(pressed);
      this.#drag = { pressed, anchor, hasMoved: false };
    });
    root.addEventListener("pointermove", (event) => {
      root.classList.toggle("at-edge", this.#otherEdge(xOf(event)) !== undefined);
      if (!this.#drag) return;
      this.#drag.hasMoved ||= Math.abs(xOf(event) - this.#drag.pressed) >= LEAST_DRAG;
      if (this.#drag.hasMoved)
        store.change({ span: this.#between(this.#drag.anchor, xOf(event)) }, "none");
    });
    root.addEventListener("pointerup", () => {
      if (this.#drag) store.change(this.#drag.hasMoved ? {} : { span: null });
      this.#drag = null;
    });
    // A finger that goes on to scroll ends its drag this way.
    root.addEventListener("pointercancel", () => {
      if (this.#drag?.hasMoved) store.change({});
      this.#drag = null;
    });
    onKeys(root, (event) => this.#takeKey(event));
  }

  /**
   * If `x` is on an edge of the span, the time of its other edge.
   * @param {number} x
   */
  #otherEdge(x) {
    const { span } = this.store.state;
    const edge = span?.findIndex((time) => Math.abs(this.scale().xOf(time) - x) <= EDGE_REACH);
    return edge === undefined || edge < 0 ? undefined : span?.[1 - edge];
  }

  /**
   * @param {number} time
   * @param {number} x
   * @returns {Span | null}
   */
  #between(time, x) {
    const other = this.scale().roundTimeAt(x), [first, last] = this.store.profile.extent;
    const from = Math.min(time, other), to = Math.max(time, other);
    return from === to || (from <= first && to >= last) ? null : [from, to];
  }

  /** @param {KeyboardEvent} event */
  #takeKey({ key, shiftKey }) {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return false;
    const scale = this.scale(), { span } = this.store.state, step = scale.width / KEY_STEPS;
    const move = key === "ArrowRight" ? step : -step;
    let [from, to] = span?.map((time) => clamp(scale.xOf(time), 0, scale.width)) ?? [0, 0];
    if (from === to) {
      from = move > 0 ? 0 : scale.width - step;
      to = from + step;
    } else if (shiftKey) {
      to = to + move > from + 1 ? to + move : (from + to) / 2;
    } else {
      const shift = clamp(move, -from, scale.width - to);
      [from, to] = [from + shift, to + shift];
    }
    this.store.change({ span: this.#between(scale.roundTimeAt(from), to) },
      span ? "replace" : "push");
    return true;
  }
}
