document.querySelector("#filter").addEventListener("input", (event) => {
  const words = event.target.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll("tbody tr")) {
    const names = [...row.querySelectorAll(".name")].map((cell) => cell.textContent.toLowerCase());
    row.hidden = !words.every((word) => names.some((name) => name.includes(word)));
  }
});

for (const heading of document.querySelectorAll("th[scope=col]")) {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "descending" ? 1 : -1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((...pair) => {
      const [a, b] = pair.map((row) => row.cells[heading.cellIndex]);
      const [x, y] = [a, b].map((cell) => Number(cell.dataset.number));
      if (isNaN(x) && isNaN(y)) return sign * a.textContent.localeCompare(b.textContent);
      return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
    });
    body.classList.add("sorted");
    body.append(...rows);
  });
}
