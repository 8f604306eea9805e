// The views below the timeline, of which one shows at a time.
/** @import { Store } from "../model/state.js" */
import { button, element, onKeys, piece } from "../ui/dom.js";
import { FlameView } from "./flame.js";
import { FunctionsView } from "./functions.js";
import { ItemsView } from "./items.js";
import { NeighboursView } from "./neighbours.js";
import { SourceView } from "./source.js";
import { TreeView } from "./tree.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} root
 * @property {HTMLElement} focus what takes the keys
 * @property {() => void} draw
 *
 * @typedef {object} Tab
 * @property {string} name in the state
 * @property {string} title
 * @property {new (store: Store) => View} Kind
 * @property {boolean} [hasDirection]
 * @property {boolean} [isWide] it leaves no room for callers and callees
 */

/** @type {Tab[]} */
export const TABS = [
  { name: "flame", title: "Flame graph", Kind: FlameView, hasDirection: true },
  { name: "tree", title: "Call tree", Kind: TreeView, hasDirection: true },
  { name: "functions", title: "Functions", Kind: FunctionsView },
  { name: "source", title: "Source", Kind: SourceView, isWide: true },
  { name: "items", title: "Calls and markers", Kind: ItemsView, isWide: true },
];

export class TabsView {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.views = TABS.map(({ Kind }) => new Kind(store));
    this.neighbours = new NeighboursView(store);
    this.tabs = TABS.map(({ name, title }, i) =>
      button(`tab-${name}`, title, `${title} (${i + 1})`, () => store.change({ view: name })));
    this.directions = ["Top-down", "Bottom-up"].map((title, i) =>
      button(title.toLowerCase(), title, `${title} (i)`, () => this.invert(Boolean(i))));
    this.unzoom = button("unzoom", "Reset zoom", "Show the whole graph",
      () => store.change({ path: [] }));
    this.empty = element("p", { id: "empty", class: "faint" });
    this.panel = element("section", { id: "panel", class: "stacked", role: "tabpanel" },
      this.empty, ...this.views.map(({ root }) => root));

    const list = element("div", { role: "tablist" }, ...this.tabs);
    for (const tab of this.tabs) tab.role = "tab";
    onKeys(list, ({ key }) => {
      const step = ["ArrowLeft", "", "ArrowRight"].indexOf(key) - 1;
      if (Math.abs(step) !== 1) return false;
      const next = this.tabs[(this.#index + step + TABS.length) % TABS.length];
      next.click();
      next.focus();
      return true;
    });
    this.bar = element("nav", {}, list, this.unzoom, piece("switch", ...this.directions));
    this.root = element("main", {}, this.panel, this.neighbours.root);
  }

  get #index() {
    return TABS.findIndex(({ name }) => name === this.store.state.view);
  }

  /** @param {boolean} inverted */
  invert(inverted) {
    if (inverted !== this.store.state.inverted) this.store.change({ inverted, path: [] });
  }

  takeFocus() {
    this.views[this.#index].focus.focus();
  }

  draw() {
    const { profile, selection, state } = this.store, index = this.#index;
    const { name, hasDirection, isWide } = TABS[index];
    const hadFocus = this.views.some(
      ({ root }, i) => i !== index && root.contains(document.activeElement));
    this.tabs.forEach((tab, i) => {
      tab.ariaSelected = String(i === index);
      tab.tabIndex = i === index ? 0 : -1;
      this.views[i].root.hidden = i !== index;
    });
    this.directions.forEach((direction, i) => {
      direction.ariaPressed = String(Boolean(i) === state.inverted);
      direction.hidden = !hasDirection;
    });
    this.panel.setAttribute("aria-labelledby", `tab-${name}`);
    this.unzoom.hidden = name !== "flame" || !state.path.length;
    this.empty.hidden = selection.all.count > 0 || name === "items";
    this.empty.textContent = profile.events.length
      ? "Nothing of this event is in the selection. Choose another event, or select all."
      : "There are no samples. Check the filters, and 'perflet info' for what was recorded.";
    this.neighbours.root.hidden = Boolean(isWide);
    this.views[index].draw();
    if (!isWide) this.neighbours.draw();
    if (hadFocus) this.takeFocus();
  }
}
