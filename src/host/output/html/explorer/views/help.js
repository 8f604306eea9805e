// The dialog that lists the keys.
import { button, element } from "../ui/dom.js";

/** @type {[string, [string, string][]][]} */
const HELP_SECTIONS = [
  ["Anywhere", [
    ["1 to 6", "choose a view"],
    ["0", "go to the timeline"],
    ["i", "top-down or bottom-up"],
    ["e", "the next event"],
    ["/", "search names and modules: a|b, ^start, end$; a capital makes case matter"],
    ["z, Z", "zoom the timeline to the span, and back"],
    ["t", "light or dark"],
    ["Escape", "undo the search, then the zoom, the span and the threads"],
    ["Back, Forward", "earlier selections; the address holds the present one"],
  ]],
  ["Timeline", [
    ["drag", "select a span; a click selects all of the time"],
    ["click on a name", "that thread; with Ctrl one more, with Shift a range"],
    ["double click, p", "all threads of its process"],
    ["← →", "move the span; with Shift, its end"],
    ["↑ ↓, Enter, Space", "go to a thread, choose it alone, or add it"],
  ]],
  ["Flame graph", [
    ["click, Enter", "zoom to a frame; Backspace zooms out"],
    ["← ↑ → ↓", "go to another frame"],
    ["stripes", "the unwinder guessed this frame"],
    ["[cut: …]", "the outer frames of these stacks are missing"],
  ]],
  ["Tables", [
    ["← →, *", "close or open a row of the tree, or all of its heaviest path"],
    ["Enter, double click", "a function's source, a jump's target, or a call's span"],
    ["click on a delay, ↑ ↓", "zoom the timeline to it"],
    ["n, N", "the next or the previous line or instruction, by weight"],
  ]],
];

export function makeHelp() {
  const rows = HELP_SECTIONS.flatMap(([title, keys]) => [
    element("tr", {}, element("th", { colspan: 2 }, title)),
    ...keys.map(([key, meaning]) =>
      element("tr", {}, element("td", {}, element("code", {}, key)), element("td", {}, meaning))),
  ]);
  const dialog = element("dialog", { "id": "help", "aria-label": "Help" },
    button("close-help", "Close", "Escape", () => dialog.close()), element("table", {}, ...rows));
  return dialog;
}
