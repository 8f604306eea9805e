// The pictures of the tracks. A selection does not change them, so they are kept until the event,
// the search, the scale, the chosen delay or the theme does.
/** @import { Store } from "../../model/state.js" */
import { element, freshContext } from "../../ui/dom.js";
import { makeLayers } from "./layers.js";
import { Scale } from "./scale.js";

const MOST_PLOTS = 100;

export class Plots {
  /** @type {Map<number, HTMLCanvasElement>} */
  #canvases = new Map();

  /**
   * @param {Store} store
   * @param {number} width
   * @param {number[]} order the tracks, from the top
   */
  constructor(store, width, order) {
    this.scale = new Scale(store.window, width);
    this.layers = makeLayers(store, this.scale, order);
  }

  /**
   * @param {number} track
   * @param {number} height always the same for a track
   */
  canvasOf(track, height) {
    let canvas = this.#canvases.get(track);
    if (canvas) return canvas;
    if (this.#canvases.size === MOST_PLOTS) this.#canvases.clear();
    this.#canvases.set(track, canvas = element("canvas"));
    const context = freshContext(canvas, this.scale.width, height);
    for (const layer of this.layers) layer.draw(context, track);
    return canvas;
  }

  /**
   * @param {number} track
   * @param {number} x
   */
  describe(track, x) {
    return this.layers.flatMap((layer) => layer.describe(track, x));
  }
}
