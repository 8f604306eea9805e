// The page of `perflet diff`. Names are read from the document, and written back only as text.
import { startGraph } from "./diff_frames.js";
import { filterRows, makeSortable } from "./diff_rows.js";

function startPage() {
  const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  const quiet = /** @type {HTMLInputElement} */ (document.getElementById("quiet"));
  const tables = [...document.querySelectorAll("table")];
  const graph = startGraph(
    /** @type {HTMLElement} */ (document.getElementById("graph")),
    /** @type {HTMLElement} */ (document.getElementById("frame")),
  );

  function filter() {
    const text = search.value.toLowerCase();
    for (const table of tables) filterRows(table, text, quiet.checked);
    graph.highlight(text);
  }

  tables.forEach(makeSortable);
  search.addEventListener("input", filter);
  quiet.addEventListener("change", filter);
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
      search.select();
    } else if (event.key === "Escape") {
      search.value = "";
      filter();
      graph.resetZoom();
    }
  });
  document.getElementById("controls")?.removeAttribute("hidden");
}

startPage();
