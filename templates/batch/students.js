// Sort and search the table of students. Only the first rows are drawn, which keeps it quick.
"use strict";
const FIRST_ROWS = 50;
const table = document.querySelector("#students table");
const search = document.getElementById("search");
const more = document.getElementById("more");
const headings = [...table.tHead.rows[0].cells];
const collator = new Intl.Collator(undefined, { numeric: true });
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const students = [...table.tBodies[0].rows].map((row) => {
  const cells = [...row.cells].map((cell) => cell.textContent);
  return { row, cells, words: plain([...cells.slice(0, 4), row.dataset.email].join(" ")) };
});
let most = FIRST_ROWS;

function draw() {
  const wanted = plain(search.value).split(/\s+/);
  const found = students.filter((student) => wanted.every((word) => student.words.includes(word)));
  const rows = document.createDocumentFragment();
  for (const student of found.slice(0, most)) rows.append(student.row);
  table.tBodies[0].replaceChildren(rows);
  more.hidden = found.length <= most;
  more.textContent = `Show all ${found.length}`;
  document.getElementById("found").textContent = `${found.length} of ${students.length}`;
}

function sortBy(column) {
  const heading = headings[column];
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const compare = heading.classList.contains("number") ? (a, b) => a - b : collator.compare;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  students.sort((first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    return (a === "") - (b === "") || sign * compare(a, b); // an empty cell is last, and is not 0
  });
  draw();
}

headings.forEach((heading, column) => {
  const button = document.createElement("button");
  button.textContent = heading.textContent;
  button.addEventListener("click", () => sortBy(column));
  heading.replaceChildren(button);
});
search.addEventListener("input", () => {
  most = FIRST_ROWS;
  draw();
});
for (const [target, event] of [[more, "click"], [window, "beforeprint"]]) {
  target.addEventListener(event, () => {
    most = Infinity;
    draw();
  });
}
document.getElementById("finder").hidden = false;
draw();
