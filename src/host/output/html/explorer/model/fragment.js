// The state as the fragment of the page's address. Things go by name there, not by number, so that
// a link still means the same after another export, or else is seen not to fit.
/** @import { Profile, Span } from "../data/profile.js" */
/** @import { Delay } from "../data/schedule.js" */
/** @import { State } from "./state.js" */
import { parseSeconds, secondsText } from "./seconds.js";
import { FIRST_STATE } from "./state.js";

export const LONGEST_SEARCH = 500;

/**
 * @typedef {object} Part
 * @property {(state: State, profile: Profile) => string} write empty for what is usual
 * @property {(text: string, profile: Profile) => Partial<State> | false} read false if it is wrong
 */

/**
 * @param {"view" | "sort" | "theme"} member
 * @param {string[]} words
 * @returns {Part}
 */
function wordPart(member, words) {
  return {
    write: (state) => state[member] === FIRST_STATE[member] ? "" : state[member],
    read: (text) => words.includes(text) && { [member]: text },
  };
}

/**
 * @param {"span" | "window"} member
 * @returns {Part}
 */
function spanPart(member) {
  return {
    write: (state) => state[member]?.map(secondsText).join(",") ?? "",
    read(text, { extent }) {
      const [from, to, more] = text.split(",").map(parseSeconds);
      const fits = more === undefined && from < to && from <= extent[1] && to >= extent[0];
      return fits && { [member]: /** @type {Span} */ ([from, to]) };
    },
  };
}

/**
 * @param {Profile} profile
 * @param {Delay} delay
 */
function delayKey({ tracks }, { track, start, end }) {
  return `${tracks[track].tid}@${secondsText(start)},${secondsText(end)}`;
}

/**
 * @param {string[]} views
 * @param {string[]} sorts
 * @returns {Record<string, Part>}
 */
function fragmentParts(views, sorts) {
  return {
    event: {
      write: ({ event }, { events }) => event ? events[event].name : "",
      read(text, { events }) {
        const event = events.findIndex(({ name }) => name === text);
        return event >= 0 && { event };
      },
    },
    time: spanPart("span"),
    tid: {
      write: ({ tids }) => tids.join(","),
      read(text, { tracks }) {
        const known = new Set(tracks.filter(({ name }) => name).map(({ tid }) => String(tid)));
        const tids = [...new Set(text.split(","))];
        return tids.every((tid) => known.has(tid)) && { tids: tids.map(Number) };
      },
    },
    search: {
      write: ({ search }) => search,
      read: (search) => search.length <= LONGEST_SEARCH && { search },
    },
    view: wordPart("view", views),
    direction: {
      write: ({ inverted }) => inverted ? "bottom-up" : "",
      read: (text) => text === "bottom-up" && { inverted: true },
    },
    function: {
      write: ({ func }, { functions }) =>
        functions[func] ? `${functions[func].name}@${functions[func].module}` : "",
      read(text, { functions }) {
        const func = functions.findIndex(({ name, module }) => `${name}@${module}` === text);
        return func >= 0 && { func };
      },
    },
    zoom: {
      write: ({ path }, { functions }) =>
        path.map((func) => functions[func].key.toString(36)).join("."),
      read(text, { functions }) {
        const byKey = new Map(functions.map(({ key }, func) => [key.toString(36), func]));
        const path = text.split(".").map((key) => byKey.get(key) ?? -1);
        return !path.includes(-1) && { path };
      },
    },
    window: spanPart("window"),
    delay: {
      write: ({ delay }, profile) => delay ? delayKey(profile, delay) : "",
      read(text, profile) {
        const delay = profile.schedule.delays.find((each) => delayKey(profile, each) === text);
        return Boolean(delay) && { delay };
      },
    },
    sort: wordPart("sort", sorts.flatMap((sort) => [sort, `-${sort}`])),
    theme: wordPart("theme", ["light", "dark"]),
  };
}

export class Fragment {
  /**
   * @param {Profile} profile
   * @param {string[]} views the names that the state may have
   * @param {string[]} sorts likewise
   */
  constructor(profile, views, sorts) {
    this.profile = profile;
    this.parts = new Map(Object.entries(fragmentParts(views, sorts)));
  }

  /** @param {State} state */
  write(state) {
    const pairs = new URLSearchParams();
    for (const [key, part] of this.parts) {
      const text = part.write(state, this.profile);
      if (text) pairs.set(key, text);
    }
    return `#${pairs}`.replace(/%(2C|3A|40)/g, decodeURIComponent);
  }

  /**
   * Also names the parts that it ignored, without repeating any text of the fragment.
   * @param {string} fragment
   */
  read(fragment) {
    const state = { ...FIRST_STATE }, ignored = new Set();
    for (const [key, text] of new URLSearchParams(fragment.slice(1))) {
      const changes = this.parts.get(key)?.read(text, this.profile);
      if (changes) Object.assign(state, changes);
      else ignored.add(this.parts.has(key) ? key : "unknown parts");
    }
    return { state, ignored: [...ignored] };
  }
}
