// The line that says what is selected, and how far its figures can be trusted.
/** @import { Store } from "../model/state.js" */
import { LASTING_TYPES } from "../data/profile.js";
import { SPAN_KINDS } from "../data/schedule.js";
import { SITE_CUT, SITE_GUESSED } from "../data/stacks.js";
import { reportCommand, showsSchedule } from "../model/command.js";
import { isInSpan, tracksOfThreads } from "../model/selection.js";
import { button, element, piece, present } from "../ui/dom.js";
import { amountText, counted, durationText, percentText } from "../ui/figures.js";
import { stateTimes } from "./timeline/states.js";

export class SummaryView {
  /** @param {Store} store */
  constructor(store) {
    const { stacks } = store.profile;
    this.store = store;
    this.cutNodes = stacks.outermostWhere((node) => stacks.flags[node] & SITE_CUT);
    this.guessedNodes = stacks.outermostWhere((node) => stacks.flags[node] & SITE_GUESSED);
    this.figures = element("div", { id: "figures", role: "status" });
    this.command = element("code", { id: "command",
      title: "With the recording, this command gives the same figures" });
    this.clear = button("clear", "Select all", "All of the time, and every thread",
      () => store.change({ span: null, tids: [] }));
    this.root = element("div", { id: "summary" }, this.figures, this.command, this.clear);
  }

  draw() {
    const { profile, selection, search, state } = this.store, { all, event } = selection;
    const { span, tids } = state;
    const isOfSchedule = showsSchedule(profile, state.view);
    const matched = !isOfSchedule && search.text && selection.totalOf(search.nodes);
    const amount = element("strong", { id: "amount" }, amountText(all, event));
    this.figures.replaceChildren(...present([
      ...isOfSchedule ? this.#stateTimes() : [amount],
      span && piece("", `in ${durationText(span[1] - span[0])}`),
      tids.length > 0 && piece("", `on ${counted(tids.length, "thread")}`),
      matched && element("span", { id: "matched", class: "key match" },
        `${percentText(matched, all)} match`),
      ...this.#doubts().map((doubt) => piece("warning", doubt)),
    ]));
    this.command.textContent = reportCommand(profile, state);
    this.clear.disabled = !span && !tids.length;
  }

  /** Of the threads that are chosen, or else of the target's. */
  #stateTimes() {
    const { profile, state: { span, tids } } = this.store, { lanes, outsiders } = profile.schedule;
    const isChosen = tracksOfThreads(profile, tids), totals = new Float64Array(SPAN_KINDS);
    for (const [track, lane] of lanes) {
      if (tids.length ? isChosen[track] : !outsiders.has(track))
        lane.addTimes(totals, ...span ?? profile.extent);
    }
    return stateTimes(totals);
  }

  #doubts() {
    const { selection, state } = this.store, { all, event } = selection;
    const cut = selection.totalOf(this.cutNodes), guessed = selection.totalOf(this.guessedNodes);
    const lost = this.#sumOfLosses(false), untraceable = this.#sumOfLosses(true);
    return present([
      cut.count > 0 && `${percentText(cut, all)} in cut stacks`,
      guessed.count > 0 && `${percentText(guessed, all)} with guessed frames`,
      lost > 0 && `${counted(lost, "record")} lost`,
      untraceable > 0 && `processes that ptrace could not stop: ${untraceable}`,
      event?.byPtrace && event.type === "sample" &&
        "by ptrace: time in the kernel is in the calling function",
      state.span && LASTING_TYPES.has(event?.type ?? "") && "each counts whole, where it ended",
    ]);
  }

  /**
   * A loss may have hit any thread and event, so only the span matters.
   * @param {boolean} ofProcesses those count processes, and all others records
   */
  #sumOfLosses(ofProcesses) {
    const { profile, state } = this.store;
    const losses = profile.series.find(({ type }) => type === "lost");
    return losses?.weight.reduce((sum, count, item) => {
      const isOfKind = (profile.nameOf(losses, item) === "untraceable") === ofProcesses;
      return isOfKind && isInSpan(state.span, losses.time[item]) ? sum + count : sum;
    }, 0) ?? 0;
  }
}
