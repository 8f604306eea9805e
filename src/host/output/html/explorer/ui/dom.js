// Makes elements. A string among the children is always text, never markup.

/** @typedef {Node | string | false | null | undefined} Child the last three stand for nothing */

/** @param {Child[]} children */
export function present(children) {
  return /** @type {(Node | string)[]} */ (children.filter(Boolean));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...present(children));
  return made;
}

/**
 * @param {string} classes
 * @param {Child[]} children
 */
export function piece(classes, ...children) {
  return element("span", { class: classes }, ...children);
}

/**
 * @param {string} id
 * @param {string} label
 * @param {string} hint
 * @param {() => void} act
 */
export function button(id, label, hint, act) {
  const made = element("button", { id, title: hint, type: "button" }, label);
  made.addEventListener("click", act);
  return made;
}

/**
 * Gives the keys that are pressed in `target` to `handle`, which returns whether it took one.
 * @param {HTMLElement} target
 * @param {(event: KeyboardEvent) => unknown} handle
 */
export function onKeys(target, handle) {
  target.addEventListener("keydown", (event) => {
    const isBrowsers = event.ctrlKey || event.altKey || event.metaKey;
    if (!isBrowsers && !event.defaultPrevented && handle(event)) event.preventDefault();
  });
}

/**
 * Calls `redraw` whenever `target` shows with another size than it last had.
 * @param {HTMLElement} target
 * @param {() => void} redraw
 */
export function onResize(target, redraw) {
  let last = "";
  new ResizeObserver(() => {
    const size = `${target.clientWidth} ${target.clientHeight}`;
    if (!target.clientWidth || size === last) return;
    last = size;
    // Drawing may bring a scroll bar, and an observer must not resize what it observes.
    requestAnimationFrame(redraw);
  }).observe(target);
}

/**
 * Clears a canvas and gives it a size in CSS pixels, which its context then counts in.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
