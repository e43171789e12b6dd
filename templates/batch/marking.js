// Show one answer at a time, keep this marker's marks in the browser, and download them as CSV.
"use strict";
const byId = (id) => document.getElementById(id);
const part = JSON.parse(byId("part").textContent);
const boxes = [...document.querySelectorAll("#rubric input")];
const prefix = `priorgrade-marks-1/${part.assignment}/${part.part}/`;
const unsaved = new Map(); // what the browser refused to store
let answers = [];
let position = 0;

// Each mark is stored under its own key, so two tabs do not overwrite each other's.
const keyOf = (answer) => `${answer.code}/${answer.student}`;

function load(key) {
  if (unsaved.has(key)) return unsaved.get(key);
  try {
    return JSON.parse(localStorage.getItem(prefix + key));
  } catch {
    return null;
  }
}

function save(key, value) {
  try {
    if (value === null) localStorage.removeItem(prefix + key);
    else localStorage.setItem(prefix + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
  byId("unsaved").hidden = unsaved.size === 0;
}

const ownMark = (answer) => load(keyOf(answer));
const markOf = (answer) => ownMark(answer) ?? answer.mark;
const toNumber = (points) => Number(points.replace(",", "."));
const isValid = (points) => /^(\d+[.,]?\d*|[.,]\d+)$/.test(points) && toNumber(points) <= part.most;
const isMarked = (answer) => isValid(markOf(answer).points) && !(answer.changed && !ownMark(answer));

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function fileView(file) {
  const heading = element("h3", "", "");
  heading.append(Object.assign(element("a", "", file.name), { href: file.link }));
  if (file.text === null) {
    return [heading, element("p", "quiet", "This file is not text. Its name above opens it.")];
  }
  if (!file.name.endsWith(".py")) return [heading, element("div", "prose", file.text)];
  const listing = element("div", "listing", "");
  const numbers = file.text.split("\n").map((_, index) => index + 1);
  listing.append(element("pre", "numbers", numbers.join("\n")), element("pre", "code", file.text));
  return [heading, listing];
}

function show(index) {
  position = Math.min(Math.max(index, 0), answers.length - 1);
  const answer = answers[position];
  const notes = [...answer.notes];
  if (answer.changed) notes.push("This answer has changed since it was marked. Mark it again.");
  Object.assign(byId("who"), { textContent: answer.who, href: answer.page });
  byId("work").replaceChildren(
    ...notes.map((note) => element("p", "flag", note)),
    ...answer.files.flatMap(fileView),
  );
  byId("jump").selectedIndex = position;
  save("position", answer.student);
  showMark();
  byId("answer").focus({ preventScroll: true });
  window.scrollTo(0, 0);
}

function showMark() {
  const mark = markOf(answers[position]);
  for (const box of boxes) box.checked = mark.rubric.includes(box.value);
  byId("points").value = mark.points;
  byId("comment").value = mark.comment;
  showState();
}

function showState() {
  const answer = answers[position];
  const { points } = markOf(answer);
  byId("invalid").textContent = points && !isValid(points) ? `Write 0 to ${part.most}.` : "";
  let origin = answer.source && `Marked in ${answer.source}.`;
  if (origin && !answer.changed && toNumber(points) !== toNumber(answer.mark.points)) {
    origin += ` That says ${answer.mark.points}, so replace that sheet or correct it too.`;
  }
  byId("origin").textContent = origin;
  const done = answers.filter(isMarked).length;
  byId("progress").textContent = `answer ${position + 1} of ${answers.length}, ${done} marked`;
}

const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);

function keep() {
  const mark = { points: byId("points").value.trim(), rubric: ticked(), comment: byId("comment").value };
  save(keyOf(answers[position]), mark.points || mark.rubric.length || mark.comment ? mark : null);
  showState();
}

function give(points) {
  byId("points").value = points;
  keep();
}

function addUpRubric() {
  const items = part.rubric.filter(([name]) => ticked().includes(name));
  const sum = items.reduce((total, [, points]) => total + points, part.start);
  give(items.length ? Number(Math.min(Math.max(sum, 0), part.most).toFixed(6)) : "");
}

function nextUnmarked() {
  const later = answers.findIndex((answer, index) => index > position && !isMarked(answer));
  const index = later < 0 ? answers.findIndex((answer) => !isMarked(answer)) : later;
  if (index >= 0) show(index);
}

// As in the sheets that `batch` writes, no text may become a formula.
function cell(text) {
  text = text.replace(/([;\t\r\n][ "]*)(?=[-=+@])/g, "$1'");
  if (/^\s*[-=+@＝＋－＠]/.test(text)) text = `'${text}`;
  return `"${text.replaceAll('"', '""')}"`;
}

function download() {
  const rows = [["student", "part", "points", "comment", "rubric", "answer"]];
  for (const answer of answers) {
    const mark = ownMark(answer);
    if (!mark) continue;
    const { points, comment, rubric } = mark;
    rows.push([answer.student, part.part, points, comment.trim(), rubric.join(" "), answer.code]);
  }
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  link.download = `marks-${part.assignment}-${part.part}.csv`;
  link.click();
}

function clear() {
  save(keyOf(answers[position]), null);
  showMark();
}

const BUTTONS = {
  previous: ["k", () => show(position - 1)],
  next: ["j", () => show(position + 1)],
  unmarked: ["n", nextUnmarked],
  download: ["d", download],
  full: ["f", () => give(part.most)],
  zero: ["0", () => give(0)],
  clear: ["x", clear],
};
const KEYS = new Map([
  ...Object.values(BUTTONS),
  ...boxes.slice(0, 9).map((box, index) => [String(index + 1), () => box.click()]),
  ["p", () => (byId("points").focus(), byId("points").select())],
  ["c", () => byId("comment").focus()],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  let action = event.target.matches("#points, #comment, #jump") ? null : KEYS.get(event.key);
  if (event.key === "Escape") action = () => byId("answer").focus({ preventScroll: true });
  if (event.key === "Enter" && event.target.id === "points" && !byId("invalid").textContent) {
    action = () => show(position + 1);
  }
  if (action) {
    event.preventDefault();
    action();
  }
}

document.addEventListener("DOMContentLoaded", () => {
  answers = [...document.querySelectorAll("script.answer")].map((data) => JSON.parse(data.text));
  if (!answers.length) {
    byId("progress").textContent = "there is nothing to mark";
    return;
  }
  for (const answer of answers) byId("jump").add(new Option(answer.who));
  for (const [id, [, action]] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
  byId("jump").addEventListener("change", () => show(byId("jump").selectedIndex));
  byId("rubric").addEventListener("change", addUpRubric);
  byId("points").addEventListener("input", keep);
  byId("comment").addEventListener("input", keep);
  document.addEventListener("keydown", onKey);
  window.addEventListener("storage", (event) => {
    if (event.key === prefix + keyOf(answers[position])) showMark(); // changed in another tab
  });
  const last = load("position");
  show(answers.findIndex((answer) => answer.student === last));
});
