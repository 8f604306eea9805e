// The script of `export -o profile.html`. It joins the data, the state, the address and the views.
// Imports point down: views, ui, model, data.
/** @import { History } from "./model/state.js" */
import { unpackColumns } from "./data/columns.js";
import { Profile } from "./data/profile.js";
import { openingState } from "./model/delay_choice.js";
import { Fragment } from "./model/fragment.js";
import { FIRST_STATE, Store } from "./model/state.js";
import { onKeys } from "./ui/dom.js";
import { PREFERS_DARK } from "./ui/palette.js";
import { tooltip } from "./ui/tooltip.js";
import { FUNCTION_SORTS } from "./views/functions.js";
import { HeaderView } from "./views/header.js";
import { makeHelp } from "./views/help.js";
import { SummaryView } from "./views/summary.js";
import { TabsView, tabsOf } from "./views/tabs.js";
import { TimelineView } from "./views/timeline/timeline.js";
import { makeTriggers } from "./views/triggers.js";

const notice = /** @type {HTMLElement} */ (document.getElementById("notice"));

class Explorer {
  /** @param {Profile} profile */
  constructor(profile) {
    this.store = new Store(profile, (entry) => this.#onChange(entry));
    this.fragment = new Fragment(profile, tabsOf(profile).map(({ name }) => name), FUNCTION_SORTS);
    this.help = makeHelp();
    this.header = new HeaderView(this.store, () => this.help.showModal());
    this.timeline = new TimelineView(this.store);
    this.summary = new SummaryView(this.store);
    this.tabs = new TabsView(this.store);
  }

  start() {
    document.body.append(this.header.root, notice, makeTriggers(this.store.profile),
      this.timeline.root, this.summary.root, this.tabs.bar, this.tabs.root, tooltip, this.help);
    onKeys(document.documentElement, (event) => this.#takeKey(event));
    addEventListener("popstate", () => this.#readAddress());
    PREFERS_DARK.addEventListener("change", () => this.#draw());
    if (!location.hash) {
      const opening = this.fragment.write({ ...FIRST_STATE, ...openingState(this.store.profile) });
      if (opening !== "#") history.replaceState(null, "", opening);
    }
    this.#readAddress();
  }

  #readAddress() {
    const { state, ignored } = this.fragment.read(location.hash);
    this.store.state = state;
    notice.hidden = !ignored.length;
    notice.textContent = `Ignored in the address, as not of this profile: ${ignored.join(", ")}.`;
    this.#draw();
  }

  /** @param {History} entry */
  #onChange(entry) {
    const fragment = this.fragment.write(this.store.state);
    // Hiding the notice moves the timeline, which must not happen in the middle of a drag.
    if (entry !== "none") notice.hidden = true;
    this.#draw();
    if (entry === "none" || fragment === (location.hash || "#")) return;
    history[entry === "push" ? "pushState" : "replaceState"](null, "", fragment);
  }

  #draw() {
    document.documentElement.dataset.theme = this.store.state.theme;
    tooltip.hidden = true;
    for (const view of [this.header, this.summary, this.timeline, this.tabs]) view.draw();
  }

  /** Takes back the narrowest choice. */
  #undo() {
    const { search, path, span, window, delay, tids } = this.store.state;
    const [member] = /** @type {const} */ ([
      ["search", search], ["path", path.length], ["span", span], ["window", window],
      ["delay", delay], ["tids", tids.length], ["func", true]])
      .find(([, isSet]) => isSet) ?? ["func"];
    this.store.change({ [member]: FIRST_STATE[member] });
  }

  /** @param {KeyboardEvent} event */
  #takeKey({ key, target }) {
    const { store, header, timeline, tabs } = this, { state, profile } = store;
    if (this.help.open) return false;
    if (target === header.search) {
      if (key !== "Enter" && key !== "Escape") return false;
      if (key === "Escape") store.change({ search: "" });
      tabs.takeFocus();
      return true;
    }
    const action = new Map([
      ["/", () => header.search.select()],
      ["?", () => this.help.showModal()],
      ["Escape", () => this.#undo()],
      ["e", () => header.chooseEvent((state.event + 1) % profile.events.length)],
      ["i", () => tabs.invert(!state.inverted)],
      ["t", () => header.theme.click()],
      ["z", () => timeline.zoomIn.click()],
      ["Z", () => timeline.zoomOut.click()],
      ["0", () => timeline.focus.focus()],
      ...tabsOf(profile).map(({ name }, i) => /** @type {const} */ ([String(i + 1), () => {
        store.change({ view: name });
        tabs.takeFocus();
      }])),
    ]).get(key);
    action?.();
    return action;
  }
}

async function openExplorer() {
  notice.textContent = "Reading the profile…";
  try {
    const columns = await unpackColumns(document.getElementById("data")?.textContent ?? "");
    new Explorer(new Profile(columns)).start();
  } catch (error) {
    notice.hidden = false;
    notice.textContent = `This profile cannot be shown (${error}). If the file was damaged, ` +
      "export it again. It needs a browser of 2024 or later.";
  }
}

openExplorer();
