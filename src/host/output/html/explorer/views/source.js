/** @import { Store } from "../model/state.js" */
import { element } from "../ui/dom.js";

export class SourceView {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.root = this.focus = element("p", {}, "This page holds no source and no instructions.");
  }

  draw() {
    this.root.hidden = false;
  }
}
