"use strict";
const PAGE = 200, LISTED = 15;
const $ = selector => document.querySelector(selector);
const collator = new Intl.Collator(undefined, { numeric: true });
let data = JSON.parse($("#data").textContent);
let order = { key: "student", sign: 1 }, limit = PAGE, visible = [], chosen = null, afterDraw = () => {};

// Text is only ever appended as text, never parsed as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const who = row => row.name || row.student;
const number = value => String(+value.toFixed(2));
const needsPerson = row => row.counted && row.status !== "graded";
const link = row => make("a", { href: encodeURI(row.feedback), row }, who(row));

function tally(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) || 0) + 1);
  return [...counts];
}

function remarks(row) {
  const failed = row.checks.filter(check => !check.passed && !check.undecided).map(check => check.id);
  const lateness = row.late && (row.penalty ? `Late: −${number(row.penalty)}.` : "Late.");
  return [row.message, failed.length && `Not passed: ${failed.join(", ")}.`, lateness, ...row.notes, row.comment]
    .filter(Boolean).join(" ");
}

function drawAttention() {
  const waiting = data.submissions.filter(needsPerson);
  const items = waiting.slice(0, LISTED).map(row =>
    [link(row), " ", make("b", { className: row.status }, row.status), ` ${row.message}`]);
  if (waiting.length > LISTED) items.push([`${waiting.length - LISTED} more: sort the table by status.`]);
  if (!waiting.length) items.push(["Every submission is settled."]);
  if (data.absent.length) items.push([`Nothing handed in (${data.absent.length}): ${data.absent.join(", ")}`]);
  const notes = tally(data.submissions.filter(row => row.counted).flatMap(row => row.notes)).sort((a, b) => b[1] - a[1]);
  const asides = [...notes.slice(0, LISTED).map(([note, count]) => `${count} × ${note}`), ...data.notices];
  $("#attention").replaceChildren(
    ...items.map(item => make("li", {}, ...item)), ...asides.map(text => make("li", { className: "soft" }, text)));
}

function bars(title, lines) {
  const cells = lines.flatMap(([label, share, figure]) =>
    [make("span", {}, label), make("div", {}, make("i", { style: `width:${100 * share}%` })), make("span", {}, figure)]);
  return make("section", {}, make("h3", {}, title), make("div", { className: "bars" }, ...cells));
}

function distribution(rows) {
  const scores = rows.map(row => row.score).sort((a, b) => b - a), step = rows[0]?.max_score / 10;
  const band = score => Math.min(Math.floor(score / step), 9) * step;
  const label = new Set(scores).size > 11 ? score => `${number(band(score))}–${number(band(score) + step)}` : number;
  return tally(scores.map(label)).map(([text, count]) => [text, count / scores.length, count]);
}

function summary(name) {
  const rows = data.submissions.filter(row => row.counted && row.assignment === name);
  const graded = rows.filter(row => row.score !== null);
  const checks = rows.flatMap(row => row.checks).filter(check => !check.undecided);
  const rates = tally(checks.map(check => check.id)).map(([id, count]) => {
    const share = checks.filter(check => check.id === id && check.passed).length / count;
    return [id, share, `${Math.round(100 * share)}%`];
  });
  const mistakes = tally(checks.map(check => check.mistake).filter(Boolean)).sort((a, b) => b[1] - a[1]).slice(0, 5)
    .map(([hint, count]) => make("li", {}, make("b", {}, `${count} × `), hint));
  const mean = graded.reduce((sum, row) => sum + row.score, 0) / graded.length;
  const figures = graded.length ? ` ${graded.length} graded, mean ${number(mean)} of ${graded[0].max_score}` : "";
  return make("section", {}, make("h2", {}, name, make("small", { className: "soft" }, figures)),
    make("div", { className: "panels" }, bars("Scores", distribution(graded)), bars("Checks passed", rates),
      make("section", {}, make("h3", {}, "Commonest mistakes"),
        make("ul", { className: "mistakes" }, ...(mistakes.length ? mistakes : ["None recognised."])))));
}

function drawTable() {
  const words = $("#filter").value.normalize("NFKC").toLowerCase().split(/\s+/);
  const key = row => order.key === "student" ? who(row) : order.key === "status" ? +!needsPerson(row) + row.status : row[order.key];
  const compare = order.key === "score" ? (a, b) => (a.score ?? -1) - (b.score ?? -1) : (a, b) => collator.compare(key(a), key(b));
  visible = data.submissions.filter(row => words.every(word => row.text.includes(word))).sort((a, b) => order.sign * compare(a, b));
  limit = Math.max(limit, visible.findIndex(row => row.feedback === chosen) + 1);
  $("#rows tbody").replaceChildren(...visible.slice(0, limit).map(row =>
    make("tr", { row, className: row.feedback === chosen ? "chosen" : row.counted ? "" : "uncounted" },
      make("td", { title: row.file }, link(row)), make("td", {}, row.assignment),
      make("td", {}, row.score === null ? "–" : `${number(row.score)} / ${row.max_score}`),
      make("td", { className: row.status }, row.status), make("td", {}, row.remarks))));
  Object.assign($("#more"), { hidden: visible.length <= limit, textContent: `Show all ${visible.length}` });
}

const assignments = () => [...new Set(data.submissions.map(row => row.assignment))].filter(Boolean).sort();

function draw() {
  for (const row of data.submissions) {
    row.remarks = remarks(row);
    const hints = row.checks.map(check => check.mistake);
    row.text = [row.student, row.name, row.file, row.assignment, row.status, row.remarks, ...hints].join(" ").normalize("NFKC").toLowerCase();
  }
  $("#totals").textContent = tally(data.submissions.map(row => row.status)).map(([status, count]) => `${count} ${status}`).join(" · ");
  drawAttention();
  $("#assignments").replaceChildren(...assignments().map(summary));
  drawTable();
  afterDraw();
}

$("#filter").oninput = drawTable;
$("#more").onclick = () => { limit = Infinity; drawTable(); };
for (const heading of document.querySelectorAll("#rows th")) {
  heading.onclick = () => {
    order = { key: heading.dataset.key, sign: order.key === heading.dataset.key ? -order.sign : 1 };
    $("#rows th[aria-sort]")?.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    drawTable();
  };
}
