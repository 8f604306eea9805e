// What each snapshot was saved for, such as a crash with its backtrace. Only the first starts open.
/** @import { Profile, StoryLine } from "../data/profile.js" */
import { element } from "../ui/dom.js";

/** @param {StoryLine} line */
function drawLine({ text, isHeading }) {
  return isHeading ? element("strong", {}, `\n${text}\n`) : `${text}\n`;
}

/** @param {Profile} profile */
export function makeTriggers({ triggers }) {
  const root = element("div", { id: "triggers" }, ...triggers.map(([headline, ...rest], number) =>
    element("details", number ? {} : { open: "" }, element("summary", {}, headline.text),
      element("pre", { class: "name" }, ...rest.map(drawLine)))));
  root.hidden = !triggers.length;
  return root;
}
