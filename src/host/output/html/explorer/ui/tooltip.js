// A box that follows the pointer.
/** @import { Child } from "./dom.js" */
import { clamp, element, present } from "./dom.js";

const TOOLTIP_GAP = 14;

export const tooltip = element("div", { id: "tooltip", role: "tooltip", hidden: "" });

/**
 * @param {HTMLElement} target
 * @param {(event: PointerEvent) => Child[]} describe gives the lines, or none
 */
export function showTooltipsOver(target, describe) {
  target.addEventListener("pointerleave", () => tooltip.hidden = true);
  target.addEventListener("pointermove", (event) => {
    const lines = event.buttons ? [] : present(describe(event));
    tooltip.hidden = !lines.length;
    tooltip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const below = event.clientY + TOOLTIP_GAP;
    const x = clamp(event.clientX + TOOLTIP_GAP, 0, document.documentElement.clientWidth - width);
    const y = below + height > innerHeight ? event.clientY - TOOLTIP_GAP - height : below;
    tooltip.style.translate = `${x}px ${Math.max(y, 0)}px`;
  });
}
