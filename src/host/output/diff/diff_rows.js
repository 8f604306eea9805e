// Sorts and filters the table of one event. A cell with a number has it in data-value.

/**
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 */
function compareCells(a, b) {
  if (a.dataset.value) return Number(a.dataset.value) - Number(b.dataset.value);
  return (a.textContent ?? "").localeCompare(b.textContent ?? "", "en", { numeric: true });
}

/**
 * A column's title sorts by it, then the other way round, and then brings back the first order.
 * @param {HTMLTableElement} table
 */
export function makeSortable(table) {
  const body = table.tBodies[0];
  const firstOrder = [...body.rows];
  const titles = [...table.rows[0].cells];

  titles.forEach((title, column) => {
    const orders = ["ascending", "descending"];
    if (title.classList.contains("number")) orders.reverse();
    title.addEventListener("click", () => {
      const order = orders[orders.indexOf(title.getAttribute("aria-sort") ?? "") + 1];
      const rows = [...firstOrder];
      for (const other of titles) other.removeAttribute("aria-sort");
      if (order) {
        const sign = order === "ascending" ? 1 : -1;
        rows.sort((a, b) => sign * compareCells(a.cells[column], b.cells[column]));
        title.setAttribute("aria-sort", order);
      }
      for (const row of rows) body.append(row);
    });
  });
}

/**
 * @param {HTMLTableElement} table
 * @param {string} text in lower case; a row stays if one of its names contains it
 * @param {boolean} hideNoise
 */
export function filterRows(table, text, hideNoise) {
  for (const row of table.tBodies[0].rows) {
    const names = [...row.querySelectorAll(".name")];
    const named = names.some((name) => name.textContent?.toLowerCase().includes(text));
    row.hidden = !named || (hideNoise && row.classList.contains("noise"));
  }
}
