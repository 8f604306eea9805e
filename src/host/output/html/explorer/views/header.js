// The title, the choice of event, the search field and the theme.
/** @import { Store } from "../model/state.js" */
import { LONGEST_SEARCH } from "../model/fragment.js";
import { button, element } from "../ui/dom.js";
import { counted, itemNoun } from "../ui/figures.js";
import { themeKey } from "../ui/palette.js";

export class HeaderView {
  /**
   * @param {Store} store
   * @param {() => void} showHelp
   */
  constructor(store, showHelp) {
    this.store = store;
    this.events = element("select", { "id": "event", "aria-label": "Event", "title": "Event (e)" },
      ...store.profile.events.map((series) =>
        element("option", {}, `${series.name}: ${counted(series.time.length, itemNoun(series))}`)));
    this.events.hidden = !store.profile.events.length;
    this.search = element("input", { "id": "search", "type": "search", "aria-label": "Search",
      "placeholder": "Search (/)", "maxlength": LONGEST_SEARCH, "spellcheck": false });
    this.theme = button("theme", "", "Change between light and dark (t)", () =>
      store.change({ theme: themeKey() === "dark" ? "light" : "dark" }, "replace"));
    this.root = element("header", {}, element("h1", {}, document.title), this.events, this.search,
      this.theme, button("show-help", "Help", "Keys and colours (?)", showHelp));

    this.events.addEventListener("change", () => this.chooseEvent(this.events.selectedIndex));
    // A search is one step in the history, however many letters it has.
    this.search.addEventListener("input", () =>
      store.change({ search: this.search.value }, store.state.search ? "replace" : "push"));
  }

  /** @param {number} event */
  chooseEvent(event) {
    if (this.store.profile.events[event]) this.store.change({ event });
  }

  draw() {
    const { event, search } = this.store.state;
    this.events.selectedIndex = event;
    if (this.search.value !== search) this.search.value = search;
    this.theme.textContent = themeKey() === "dark" ? "Light" : "Dark";
  }
}
