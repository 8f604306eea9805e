// The command line with which `report` gives the figures of the selection.
/** @import { Profile, Span } from "../data/profile.js" */
/** @import { State } from "./state.js" */
import { secondsText } from "./seconds.js";

/**
 * Names come from the recording, and the command gets pasted into a shell.
 * @param {string} word
 */
function shellWord(word) {
  return /^[\w+,./:=@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * Gives nothing where no --time can say it.
 * @param {Profile} profile
 * @param {Span} span
 */
function timeValue({ flags, ends, starts }, [from, to]) {
  const exported = flags.find(({ name }) => name === "time")?.value;
  if (exported) {
    // Times by the clock fall elsewhere in each input.
    if (starts.length > 1 && /(^|,)[^+,]/.test(exported)) return "";
    [from, to] = [Math.max(from, ends[0]), Math.min(to, ends[1])];
  }
  if (from > to) return "";
  if (from >= 0) return `+${secondsText(from)},+${secondsText(to)}`;
  if (from <= ends[0] && to >= 0 && !exported) return `,+${secondsText(to)}`;
  if (starts.length > 1 || starts[0] + BigInt(from) < 0) return "";
  // With exactly six decimals, the end would take in the rest of its microsecond.
  return [from, to].map((time) => secondsText(starts[0] + BigInt(time)).replace(/\.\d{6}$/, "$&0"))
    .join(",");
}

/**
 * Whether the figures below the timeline are the scheduler's, and not those of an event.
 * @param {Profile} profile
 * @param {string} view
 */
export function showsSchedule({ schedule, events }, view) {
  return schedule.isKnown && (view === "delays" || !events.length);
}

/**
 * Empty if no command gives just these items.
 * @param {Profile} profile
 * @param {State} state
 */
export function reportCommand(profile, { event, span, tids, view }) {
  const chosen = [], isOfDelays = showsSchedule(profile, view);
  if (profile.events.length > 1 && !isOfDelays)
    chosen.push({ name: "event", value: profile.events[event].name });
  if (span) chosen.push({ name: "time", value: timeValue(profile, span) });
  if (tids.length) chosen.push({ name: "tid", value: tids.join(",") });
  if (chosen.some(({ value }) => !value)) return "";

  const replaced = new Set(chosen.map(({ name }) => name));
  const flags = [...chosen, ...profile.flags.filter(({ name }) => !replaced.has(name))];
  const words = flags.map(({ name, value }) =>
    value ? `--${name}${name === "itrace" ? "=" : " "}${shellWord(value)}` : `--${name}`);
  return [isOfDelays ? "perflet report --sched" : "perflet report", ...words].join(" ");
}
