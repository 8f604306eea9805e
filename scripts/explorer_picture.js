// Runs in a page before its own script, for explorer_picture.py. It notes what is drawn on each
// canvas, and pictureOfPage() then gives those shapes and the page's boxes and text as an SVG.
/* global document, getComputedStyle, innerWidth, innerHeight, Text, XMLSerializer,
   CanvasRenderingContext2D, HTMLCanvasElement */
"use strict";

const drawings = new WeakMap();
const rounded = (number) => Math.round(number * 10) / 10;

for (const method of ["scale", "fillRect", "strokeRect", "fillText"]) {
  const draw = CanvasRenderingContext2D.prototype[method];
  CanvasRenderingContext2D.prototype[method] = function (...operands) {
    const { canvas, fillStyle, strokeStyle, globalAlpha, font } = this;
    // The page scales a canvas right after it has cleared it.
    if (method === "scale") drawings.set(canvas, []);
    drawings.get(canvas)?.push({ method, operands, fillStyle, strokeStyle, globalAlpha, font });
    draw.apply(this, operands);
  };
}

function add(parent, tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes))
    made.setAttribute(name, typeof value === "number" ? rounded(value) : value);
  made.append(text);
  return parent.appendChild(made);
}

// Gives a group that shows only what is inside the box, with the page's own coordinates.
function clipped(parent, { x, y, width, height }) {
  const viewBox = [x, y, width, height].map(rounded).join(" ");
  return add(parent, "svg", { x, y, width, height, viewBox });
}

function addCanvas(parent, canvas, { x, y }) {
  const group = add(parent, "g", { transform: `translate(${rounded(x)} ${rounded(y)})` });
  const paths = new Map(), rest = add(group, "g", {});
  for (const shape of drawings.get(canvas) ?? []) {
    const [left, top, width, height] = shape.operands.map(rounded);
    if (shape.method === "fillText") {
      const [text, ...place] = shape.operands;
      add(rest, "text", { x: place[0], y: place[1], fill: shape.fillStyle, class: "frame" }, text);
    } else if (shape.method === "strokeRect") {
      const stroke = shape.strokeStyle;
      add(rest, "rect", { x: left, y: top, width, height, fill: "none", stroke });
    } else if (shape.method === "fillRect" && height > 0.4 && typeof shape.fillStyle === "string") {
      const key = `${shape.fillStyle}|${rounded(shape.globalAlpha)}`;
      paths.set(key, `${paths.get(key) ?? ""}M${left} ${top}h${width}v${height}h-${width}z`);
    }
  }
  for (const [key, d] of paths) {
    const [fill, opacity] = key.split("|");
    rest.before(add(group, "path", { fill, opacity, d }));
  }
}

function addBox(parent, style, { x, y, width, height }) {
  if (style.backgroundColor !== "rgba(0, 0, 0, 0)")
    add(parent, "rect", { x, y, width, height, fill: style.backgroundColor });
  const sides = { Top: [x, y, width, 1], Bottom: [x, y + height - 1, width, 1],
    Left: [x, y, 1, height], Right: [x + width - 1, y, 1, height] };
  for (const [side, [left, top, across, down]] of Object.entries(sides)) {
    const fill = style[`border${side}Color`];
    if (parseFloat(style[`border${side}Width`]))
      add(parent, "rect", { x: left, y: top, width: across, height: down, fill });
  }
}

// The reader's fonts differ, so a text that has a width is fitted to it.
function addText(parent, style, text, { x, y, width, height }) {
  const attributes = { x, y: y + height / 2 + 0.35 * parseFloat(style.fontSize), fill: style.color,
    style: `font: ${style.fontWeight} ${style.fontSize} ${style.fontFamily}` };
  if (text.trim()) add(parent, "text", { ...attributes, ...width && { textLength: width } }, text);
}

// An SVG wraps no text, so each line that the browser has made is added by itself.
function addLines(parent, style, node) {
  const boxOf = (start, end) => {
    const range = document.createRange();
    range.setStart(node, start);
    range.setEnd(node, end);
    return range.getBoundingClientRect();
  };
  for (let start = 0, end = 1; end <= node.length; end++) {
    if (end < node.length && boxOf(end, end + 1).y <= boxOf(start, start + 1).y) continue;
    addText(parent, style, node.data.slice(start, end), boxOf(start, end));
    start = end;
  }
}

function addElement(parent, element) {
  const style = getComputedStyle(element), box = element.getBoundingClientRect();
  if (!element.checkVisibility()) return;
  if (style.opacity !== "1") parent = add(parent, "g", { opacity: style.opacity });
  addBox(parent, style, box);
  if (element.matches(".key")) {
    const swatch = { x: box.x, y: box.y + box.height / 2 - 4, width: 9, height: 9 };
    const before = getComputedStyle(element, "::before"), paper = getComputedStyle(document.body);
    addBox(parent, before, swatch);
    if (before.backgroundImage !== "none") {
      add(parent, "path", { d: `M${swatch.x} ${swatch.y}m0 5l5-5m-5 9l9-9m-5 9l5-5`,
        stroke: paper.backgroundColor });
    }
  }
  if (element.scrollWidth > box.width + 1 || element.scrollHeight > box.height + 1)
    parent = style.overflow === "visible" ? parent : clipped(parent, box);
  if (element instanceof HTMLCanvasElement) return addCanvas(clipped(parent, box), element, box);
  if (element.matches("select, input")) {
    const inside = { x: box.x + 8, y: box.y, height: box.height };
    return addText(parent, style, element.value || element.placeholder, inside);
  }
  for (const child of element.childNodes) {
    if (!(child instanceof Text)) {
      addElement(parent, child);
      continue;
    }
    addLines(parent, style, child);
  }
}

globalThis.pictureOfPage = () => {
  const svg = clipped(document.createDocumentFragment(),
    { x: 0, y: 0, width: innerWidth, height: innerHeight });
  const font = getComputedStyle(document.body).getPropertyValue("--monospace");
  add(svg, "style", {}, `text { white-space: pre; } .frame { font: 11px ${font}; }`);
  addElement(svg, document.body);
  return new XMLSerializer().serializeToString(svg).replaceAll("><", ">\n<");
};
