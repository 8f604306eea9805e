// The views below the timeline, of which one shows at a time.
/** @import { Profile } from "../data/profile.js" */
/** @import { Store } from "../model/state.js" */
import { button, element, onKeys, piece } from "../ui/dom.js";
import { DelaysView } from "./delays.js";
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
const TABS = [
  { name: "flame", title: "Flame graph", Kind: FlameView, hasDirection: true },
  { name: "tree", title: "Call tree", Kind: TreeView, hasDirection: true },
  { name: "functions", title: "Functions", Kind: FunctionsView },
  { name: "source", title: "Source", Kind: SourceView, isWide: true },
  { name: "items", title: "Calls and markers", Kind: ItemsView, isWide: true },
  { name: "delays", title: "Delays", Kind: DelaysView, isWide: true },
];

/** @param {Profile} profile */
export function tabsOf({ schedule }) {
  return TABS.filter(({ name }) => name !== "delays" || schedule.isKnown);
}

/** @param {Profile} profile */
function emptyText({ events, schedule }) {
  if (events.length)
    return "Nothing of this event is in the selection. Choose another event, or select all.";
  return schedule.isKnown
    ? "This recording has delays, and no CPU profile. For one, add -e cpu-clock to --sched."
    : "There are no samples. Check the filters, and 'perflet info' for what was recorded.";
}

export class TabsView {
  /** @param {Store} store */
  constructor(store) {
    this.store = store;
    this.shown = tabsOf(store.profile);
    this.views = this.shown.map(({ Kind }) => new Kind(store));
    this.neighbours = new NeighboursView(store);
    this.tabs = this.shown.map(({ name, title }, i) =>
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
      const next = this.tabs[(this.#index + step + this.tabs.length) % this.tabs.length];
      next.click();
      next.focus();
      return true;
    });
    this.bar = element("nav", {}, list, this.unzoom, piece("switch", ...this.directions));
    this.root = element("main", {}, this.panel, this.neighbours.root);
  }

  get #index() {
    return this.shown.findIndex(({ name }) => name === this.store.state.view);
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
    const { name, hasDirection, isWide } = this.shown[index];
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
    this.empty.hidden = selection.all.count > 0 || name === "items" || name === "delays";
    this.empty.textContent = emptyText(profile);
    this.neighbours.root.hidden = Boolean(isWide);
    this.views[index].draw();
    if (!isWide) this.neighbours.draw();
    if (hadFocus) this.takeFocus();
  }
}
