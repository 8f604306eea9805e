// What the user has chosen, and the figures that follow from it.
/** @import { Profile, Span } from "../data/profile.js" */
/** @import { Delay } from "../data/schedule.js" */
import { NO_FUNCTION } from "../data/stacks.js";
import { CallGraph } from "./call_graph.js";
import { Search } from "./search.js";
import { Selection } from "./selection.js";

/**
 * A change replaces a member and never alters it, so members can be compared by identity.
 * @typedef {object} State
 * @property {number} event an index of the profile's events
 * @property {Span | null} span
 * @property {number[]} tids empty for all threads
 * @property {string} search
 * @property {string} view
 * @property {boolean} inverted whether graphs are bottom-up
 * @property {number} func the function that is chosen, or NO_FUNCTION
 * @property {number[]} path the functions that lead to the frame that the flame graph is zoomed to
 * @property {Span | null} window what the timeline is zoomed to
 * @property {Delay | null} delay the one that is chosen
 * @property {string} sort a column of the functions, with "-" before it for the opposite order
 * @property {string} theme "light", "dark", or empty for the browser's
 *
 * How a change enters the browser's history. One in the middle of a drag does not.
 * @typedef {"push" | "replace" | "none"} History
 */

/** @type {State} */
export const FIRST_STATE = {
  event: 0, span: null, tids: [], search: "", view: "flame", inverted: false, func: NO_FUNCTION,
  path: [], window: null, delay: null, sort: "self", theme: "",
};

/** Keeps a result for as long as what it was made from stays the same. @template T */
export class Remembered {
  /** @type {unknown[]} */
  #inputs = [];
  /** @type {T | undefined} */
  #value;

  /**
   * @param {unknown[]} inputs
   * @param {() => T} make
   */
  get(inputs, make) {
    if (this.#value === undefined || inputs.some((input, i) => input !== this.#inputs[i])) {
      this.#value = make();
      this.#inputs = inputs;
    }
    return this.#value;
  }
}

export class Store {
  /** @type {Remembered<Selection>} */
  #selection = new Remembered();
  /** @type {Remembered<Search>} */
  #search = new Remembered();
  /** @type {Remembered<CallGraph>} */
  #graph = new Remembered();

  /**
   * @param {Profile} profile
   * @param {(history: History) => void} onChange
   */
  constructor(profile, onChange) {
    this.profile = profile;
    this.onChange = onChange;
    this.state = FIRST_STATE;
  }

  /**
   * @param {Partial<State>} changes
   * @param {History} history
   */
  change(changes, history = "push") {
    this.state = { ...this.state, ...changes };
    this.onChange(history);
  }

  get selection() {
    const { event, span, tids } = this.state;
    return this.#selection.get([event, span, tids],
      () => new Selection(this.profile, this.profile.events[event], span, tids));
  }

  get search() {
    const { search } = this.state;
    return this.#search.get([search], () => new Search(this.profile, search));
  }

  get graph() {
    const { selection, state: { inverted } } = this;
    return this.#graph.get([selection, inverted], () => new CallGraph(selection, inverted));
  }

  /** What the timeline shows. */
  get window() {
    return this.state.window ?? this.profile.extent;
  }
}
