// The style sheet's colours, for a canvas, which cannot refer to them.
import { element } from "./dom.js";

const SHADES = 8;

export const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, string>} */
const knownColors = new Map();

/** Differs whenever the colours do. */
export function themeKey() {
  return document.documentElement.dataset.theme || (PREFERS_DARK.matches ? "dark" : "light");
}

/** @param {string} value in CSS */
function resolveColor(value) {
  const key = `${themeKey()} ${value}`;
  let color = knownColors.get(key);
  if (!color) {
    const probe = document.body.appendChild(element("i", { hidden: "", style: `color: ${value}` }));
    knownColors.set(key, color = getComputedStyle(probe).color);
    probe.remove();
  }
  return color;
}

/** @param {string} name of a custom property, without its dashes */
export function colorOf(name) {
  return resolveColor(`var(--${name})`);
}

/**
 * A colour between --NAME and --NAME-2, and always the same one for a hash.
 * @param {string} name
 * @param {number} hash
 */
export function shadeOf(name, hash) {
  const share = Math.round(100 * (hash % SHADES) / (SHADES - 1));
  return resolveColor(`color-mix(in srgb, var(--${name}) ${share}%, var(--${name}-2))`);
}
