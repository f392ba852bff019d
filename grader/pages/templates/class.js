"use strict";
// The address holds all state, so that Back, reload and a bookmark show the same thing:
// #assignment=chapter8&show=mistake&which=…&q=sato&sort=score&down=1&all=1
const ROWS_AT_FIRST = 200, MISTAKES_AT_FIRST = 5, PAIRS_AT_FIRST = 30, BANDS = 10, COLUMNS_ON_PAPER = 6, NOTES_UNFOLDED = 5;
const $ = selector => document.querySelector(selector);
const collator = new Intl.Collator(undefined, { numeric: true });
const data = JSON.parse($("#data").textContent);
const assignments = data.assignments.sort((a, b) => collator.compare(a.name, b.name));
const students = [...data.students].sort((a, b) => collator.compare(a.name, b.name));
let state, view, isPrinting = false;

// Text is only ever appended as text, never parsed as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const number = value => String(+value.toPrecision(6));  // as in the feedback
const roughly = value => String(+value.toFixed(2));
const sum = values => values.reduce((a, b) => a + b, 0);
const mean = values => sum(values) / values.length;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const soft = text => text && make("small", { className: "soft" }, text);
const joined = (parts, between) => parts.filter(Boolean).flatMap((part, at) => at ? [between, part] : [part]);
const address = fields => "#" + new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
const link = (fields, text, className = "") => make("a", { href: address(fields), className }, text);
const feedbackLink = (page, text, className = "") => make("a", { href: encodeURI(page), className }, text);
const bar = share => make("div", { className: "bar" }, make("i", { style: `width:${100 * Math.min(share || 0, 1)}%` }));

// What is known of a student

for (const student of students) {
  student.counted = new Map(Object.entries(student.counted ?? {}));
  student.uncounted = new Map(Object.entries(student.uncounted ?? {}));
  student.unplaced ??= [];
  student.missing ??= [];
}

const scoreOf = (student, { name }) => student.counted.get(name)?.score ?? null;
const isMissing = (student, { name }) => student.missing.includes(name);

// A file for no known assignment may be for any that the student lacks.
function isUnsettled(student, { name }) {
  const work = student.counted.get(name);
  return work ? work.score === null : student.unplaced.length > 0;
}

function totalOf(student) {
  if (student.is_mixed || assignments.some(each => isUnsettled(student, each))) return null;
  return sum(assignments.map(each => scoreOf(student, each) ?? 0));
}

function lateness(work) {
  if (!work?.late) return "";
  const days = work.days_late ? `${plural(work.days_late, "day")} late` : "late";
  return make("small", { className: "wait" }, work.penalty ? `${days}, −${number(work.penalty)}` : days);
}

function remarks(work) {
  if (!work) return "";
  const failed = work.failed && `Not passed: ${work.failed.join(", ")}.`;
  return [work.message, failed, work.mistakes, work.notes, work.comment].flat().filter(Boolean).join(" ");
}

// Counts, and the students behind them

const inWork = field => (student, { name }, which) => student.counted.get(name)?.[field]?.includes(which);
const FILTERS = new Map(Object.entries({
  graded: { title: () => "Graded", test: (student, assignment) => scoreOf(student, assignment) !== null },
  unsettled: { title: () => "Unsettled", test: isUnsettled },
  late: { title: () => "Late", test: (student, { name }) => student.counted.get(name)?.late },
  missing: { title: () => "Missing", test: isMissing },
  unplaced: { title: () => "A file for no known assignment", test: student => student.unplaced.length },
  score: { title: band => `Score ${band}`, test: (student, assignment, band) => bandOf(student, assignment) === band },
  passed: { title: check => `Passed ${check}`, test: inWork("passed") },
  failed: { title: check => `Did not pass ${check}`, test: inWork("failed") },
  mistake: { title: hint => hint, test: inWork("mistakes") },
  shared: {
    title: place => `The same mistake in ${view.assignment?.shared[place]?.checks.join(", ")}`,
    test: (student, { name }, place) => student.counted.get(name)?.shared?.includes(Number(place)),
  },
  note: { title: note => note, test: inWork("notes") },
}));

// Without an assignment, those of whom it is true for any.
function studentsWho(show, assignment, which) {
  const filter = FILTERS.get(show), within = assignment ? [assignment] : assignments;
  if (show === "unplaced") return students.filter(filter.test);
  return filter ? students.filter(student => within.some(each => filter.test(student, each, which))) : students;
}

function countLink(show, assignment, which, words = String) {
  const count = studentsWho(show, assignment, which).length;
  if (!count) return make("span", { className: "soft" }, words(0));
  return link({ assignment: assignment?.name, show, which }, words(count));
}

function scoresOf(assignment) {
  return assignment.scores ??= students.map(student => scoreOf(student, assignment)).filter(score => score !== null);
}

// A few different scores are each a band. Many go into tenths of the maximum, each without its upper end.
function bandOf(student, assignment) {
  const score = scoreOf(student, assignment), full = assignment.max_score;
  if (score === null) return null;
  assignment.isBanded ??= full > 0 && new Set(scoresOf(assignment)).size > BANDS + 1;
  if (!assignment.isBanded || score === full) return number(score);
  if (score > full) return `over ${number(full)}`;
  const band = Math.floor(+(BANDS * score / full).toFixed(6));
  return `${number(band * full / BANDS)} to <${number((band + 1) * full / BANDS)}`;
}

function tally(items) {
  const counts = new Map();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return [...counts];
}

// Tables of students

function nameColumn(feedbackOf = () => null) {
  const cell = student => [
    feedbackOf(student) ? feedbackLink(feedbackOf(student), student.name) : student.name, " ", soft(student.id),
    student.is_mixed && !view.assignment && make("div", {}, soft("Several have this name. Only a roster can tell whose each score is.")),
    ...student.unplaced.map(work => make("div", { className: "soft", title: work.message },
      make("small", {}, "No known assignment: ", feedbackLink(work.feedback, work.file, work.status)))),
  ];
  return { key: "student", title: "Student", className: "student", cell };
}

function scoreCell(student, assignment) {
  const work = student.counted.get(assignment.name);
  if (work?.score === null) return feedbackLink(work.feedback, work.status, work.status);
  if (work) return feedbackLink(work.feedback, number(work.score));
  if (isUnsettled(student, assignment)) return make("span", { className: "wait" }, "unsettled");
  return isMissing(student, assignment) ? make("span", { className: "bad" }, "missing") : "–";
}

function sorted(found, columns) {
  const value = columns.find(column => column.key === state.sort)?.value, sign = state.down ? -1 : 1;
  if (!value) return state.down ? [...found].reverse() : found;
  const valued = found.map(student => [value(student), student]);
  // What has no number comes last either way: it is neither low nor high.
  valued.sort(([a], [b]) => (a === null) - (b === null) || sign * (a - b));
  return valued.map(([, student]) => student);
}

function heading({ key, title, note, className }) {
  if (!key) return make("th", { className }, title);
  const isSorted = key === (state.sort ?? "student");
  const onclick = () => {
    const scrolled = $("#list .scroll").scrollLeft;
    amend({ sort: key, down: isSorted && !state.down ? "1" : "" });
    $("#list .scroll").scrollLeft = scrolled;
    $("#list [aria-sort] button").focus({ preventScroll: true });
  };
  const ariaSort = isSorted ? (state.down ? "descending" : "ascending") : null;
  return make("th", { className, ariaSort }, make("button", { onclick }, title), soft(note));
}

function table(properties, headings, lines) {
  const head = make("thead", {}, make("tr", {}, headings));
  return make("div", { className: "scroll" }, make("table", properties, head, make("tbody", {}, lines)));
}

function studentList(className, columns, assignment) {
  const line = student => make("tr", {}, columns.map((column, at) =>
    make(at ? "td" : "th", { className: column.className }, column.cell(student))));
  return {
    noun: "student", heading: "Students", atFirst: ROWS_AT_FIRST, total: students.length,
    find: matches => sorted(studentsWho(state.show, assignment, state.which).filter(matches), columns),
    draw: found => table({ className }, columns.map(heading), found.map(line)),
  };
}

// The term

function termView() {
  const columns = [
    nameColumn(),
    ...assignments.map(assignment => ({
      key: `score:${assignment.name}`, title: assignment.name, note: `of ${number(assignment.max_score)}`, className: "figure",
      value: student => scoreOf(student, assignment),
      cell: student => [scoreCell(student, assignment), lateness(student.counted.get(assignment.name))],
    })),
    {
      key: "total", title: "Total", note: `of ${number(sum(assignments.map(each => each.max_score)))}`, className: "figure total",
      value: totalOf,
      cell: student => totalOf(student) === null ? make("span", { className: "wait" }, student.is_mixed ? "unknown" : "unsettled") : number(totalOf(student)),
    },
  ];
  const className = assignments.length > COLUMNS_ON_PAPER ? "term wide" : "term";
  return { title: "Class results", summary: termSummary, ...studentList(className, columns) };
}

function termSummary() {
  const counts = ["unsettled", "late", "missing"].map(show => countLink(show, null, "", count => `${count} with ${show} work`));
  if (studentsWho("unplaced").length) counts.push(countLink("unplaced", null, "", count => `${count} with a file for no known assignment`));
  const notices = data.notices.map(text => make("li", { className: "soft" }, text));
  return [
    make("p", {}, joined([link({ show: "everyone" }, plural(students.length, "student")), ...counts], " · ")),
    ...data.unfinished.map(unfinished),
    notices.length > 0 && make("ul", {}, notices),
    commonestMistakes(),
    assignments.length > 0 && overview(),
  ];
}

const unfinished = name => make("p", { className: "bad" }, `The last run on ${name} is unfinished. Run grade regrade.`);

function overview() {
  const shown = ["graded", "unsettled", "late", "missing"], figure = { className: "figure" };
  const headings = [
    make("th", {}, "Assignment"), shown.map(show => make("th", figure, FILTERS.get(show).title())),
    make("th", figure, "Mean"), make("td", { className: "chart" }),
  ];
  return table({ id: "overview" }, headings.flat(), assignments.map(assignment => {
    const scores = scoresOf(assignment);
    return make("tr", {},
      make("th", {}, link({ assignment: assignment.name }, assignment.name)),
      shown.map(show => make("td", figure, countLink(show, assignment))),
      make("td", figure, scores.length ? `${roughly(mean(scores))} / ${number(assignment.max_score)}` : "–"),
      make("td", { className: "chart" }, bar(mean(scores) / assignment.max_score)));
  }));
}

// One assignment

function assignmentView(assignment) {
  const workOf = student => student.counted.get(assignment.name);
  const uncounted = student => (student.uncounted.get(assignment.name) ?? []).map(work => make("small", {},
    "Not counted: ", feedbackLink(work.feedback, work.file), ` (${work.score === null ? work.status : number(work.score)})`));
  const time = work => work?.handed_in && make("span", { title: work.handed_in }, work.handed_in.slice(0, 16).replace("T", " "));
  const columns = [
    nameColumn(student => workOf(student)?.feedback),
    {
      key: "score", title: "Score", note: `of ${number(assignment.max_score)}`, className: "figure",
      value: student => scoreOf(student, assignment), cell: student => scoreCell(student, assignment),
    },
    students.some(student => workOf(student)?.handed_in || workOf(student)?.late) && {
      key: "time", title: "Handed in", className: "time",
      value: student => Date.parse(workOf(student)?.handed_in) || null,
      cell: student => [time(workOf(student)), lateness(workOf(student))],
    },
    { title: "Remarks", className: "remarks", cell: student => [remarks(workOf(student)), ...uncounted(student)] },
  ].filter(Boolean);
  return {
    title: assignment.name, assignment, summary: () => assignmentSummary(assignment),
    ...studentList("assignment", columns, assignment),
  };
}

function assignmentSummary(assignment) {
  const { name } = assignment, scores = scoresOf(assignment);
  const counts = ["graded", "unsettled", "late", "missing"].map(show => countLink(show, assignment, "", count => `${count} ${show}`));
  const average = scores.length > 0 && `mean ${roughly(mean(scores))} of ${number(assignment.max_score)}`;
  const pairs = data.similar.filter(pair => pair.assignment === name).length;
  const similar = pairs > 0 && link({ view: "similar", assignment: name }, `${plural(pairs, "pair")} with similar code`);
  const panel = (id, title, className, cells) => make("section", { id }, make("h3", {}, title),
    cells.length ? make("div", { className }, cells) : make("p", { className: "soft" }, "None."));
  const notes = byStudent(assignment, "notes", "note"), hints = byStudent(assignment, "mistakes", "mistake");
  return [
    make("p", {}, joined([...counts, average, similar], " · ")),
    data.unfinished.includes(name) && unfinished(name),
    commonMistakes(assignment),
    make("div", { className: "panels" },
      panel("scores", "Scores", "bars", scoreBars(assignment).flat()),
      panel("checks", "Checks", "bars", checkBars(assignment).flat()),
      hints.length > 0 && panel("mistakes", "Hints given", "tally", hints.flat())),
    notes.length > 0 && make("details", { id: "notes", open: notes.length <= NOTES_UNFOLDED },
      make("summary", {}, "Notes"), make("div", { className: "tally" }, notes.flat())),
  ];
}

function sharedLine(assignment, place, { withAssignment = false } = {}) {
  const { checks, example, feedback } = assignment.shared[place];
  return [
    countLink("shared", assignment, String(place), count => plural(count, "student")),
    make("span", {}, make("b", {}, (withAssignment ? `${assignment.name}: ` : "") + checks.join(", ")), " ",
      soft("For example: "), example, " ", feedbackLink(feedback, "See it")),
  ];
}

function commonMistakes(assignment) {
  const lines = assignment.shared.map((_, place) => () => sharedLine(assignment, place));
  if (!lines.length) return false;
  const tallied = some => make("div", { className: "tally" }, some.flatMap(line => line()));
  const rest = lines.slice(MISTAKES_AT_FIRST), more = make("details", {}, make("summary", {}, `${rest.length} more`));
  more.ontoggle = () => more.children.length > 1 || more.append(tallied(rest));
  return make("section", { id: "common" }, make("h3", {}, "Common mistakes"), tallied(lines.slice(0, MISTAKES_AT_FIRST)), rest.length > 0 && more);
}

// The largest few of the whole term.
function commonestMistakes() {
  const all = assignments.flatMap(assignment => assignment.shared.slice(0, MISTAKES_AT_FIRST).map((_, place) =>
    ({ assignment, place, count: studentsWho("shared", assignment, place).length })));
  const largest = all.sort((a, b) => b.count - a.count).slice(0, MISTAKES_AT_FIRST);
  const lines = largest.flatMap(({ assignment, place }) => sharedLine(assignment, place, { withAssignment: true }));
  return all.length > 0 && make("section", { id: "common" }, make("h3", {}, "Common mistakes"), make("div", { className: "tally" }, lines));
}

function scoreBars(assignment) {
  const graded = studentsWho("graded", assignment).sort((a, b) => scoreOf(b, assignment) - scoreOf(a, assignment));
  return tally(graded.map(student => bandOf(student, assignment))).map(([band, count]) => [
    make("span", {}, band), bar(count / graded.length),
    link({ assignment: assignment.name, show: "score", which: band }, String(count)),
  ]);
}

function checkBars(assignment) {
  return Object.entries(assignment.checks).map(([id, title]) => {
    const [passed, failed] = ["passed", "failed"].map(show => studentsWho(show, assignment, id).length);
    const counts = ["passed", "failed"].map(show => countLink(show, assignment, id, count => `${count} ${show}`));
    return [make("span", {}, title), bar(passed / (passed + failed)), make("span", {}, joined(counts, ", "))];
  });
}

function byStudent({ name }, field, show) {
  const counts = tally(students.flatMap(student => student.counted.get(name)?.[field] ?? []));
  return counts.sort((a, b) => b[1] - a[1]).map(([text, count]) =>
    [link({ assignment: name, show, which: text }, plural(count, "student")), make("span", {}, text)]);
}

// Similar work

function similarView(assignment) {
  const pairs = data.similar.filter(pair => !assignment || pair.assignment === assignment.name);
  const explanation = "These hand-ins share passages of code that few others in the class wrote. That says nothing of why: "
    + "students may have studied together, followed the same source or had the same idea. "
    + "No score is changed, and no student is shown this.";
  return {
    title: assignment ? `Similar work in ${assignment.name}` : "Similar work", isSimilar: true,
    summary: () => [make("p", {}, explanation)],
    noun: "pair", heading: "Pairs", atFirst: PAIRS_AT_FIRST, total: pairs.length,
    find: matches => pairs.filter(pair => pair.students.some(place => matches(data.students[place]))),
    draw: found => make("div", {}, found.map(sideBySide)),
  };
}

function sideBySide(pair) {
  const names = pair.students.map(place => data.students[place]).map(({ name, id }) => id ? `${name} (${id})` : name);
  const passage = ({ cells, code }) => make("div", { className: "sides" }, names.map((name, side) =>
    make("div", {}, soft(`${name}, ${cells[side] ? `cell ${cells[side]}` : "module"}`), make("pre", {}, code[side]))));
  return make("article", { className: "pair" },
    make("h3", {}, joined(names.map((name, side) => feedbackLink(pair.feedback[side], name)), " and ")),
    soft(`${pair.assignment}: ${Math.round(100 * pair.share)}% of the shorter one's own code is in both.`),
    pair.passages.map(passage));
}

// Search

// Without regard to case, width, accents, spaces or the kind of kana.
function fold(text) {
  return text.normalize("NFKD").toLowerCase().replace(/[\s\u0300-\u036f]/g, "").replaceAll("’", "'").normalize("NFC")
    .replace(/[ァ-ヶ]/g, kana => String.fromCharCode(kana.charCodeAt(0) - 0x60));
}

// Remarks are searched only where they are shown, which is on an assignment's page.
function searchText(student) {
  const work = view.assignment && student.counted.get(view.assignment.name);
  const about = work ? [work.file, work.status, remarks(work)] : [];
  const within = view.assignment ? [view.assignment] : assignments;
  const states = ["late", "missing", "unsettled"].filter(show => within.some(each => FILTERS.get(show).test(student, each)));
  return [student.name, ...student.keys ?? [], ...states, ...about].map(fold).join("\n");
}

function matcher(query) {
  const words = query.split(/[\s,、，]+/).map(fold).filter(Boolean), texts = view.texts ??= new Map();
  return student => words.every(word => {
    if (!texts.has(student)) texts.set(student, searchText(student));
    return texts.get(student).includes(word);
  });
}

// Drawing

function drawList() {
  const found = view.find(matcher(state.q ?? ""));
  const shown = state.all || isPrinting ? found : found.slice(0, view.atFirst);
  const conditions = [FILTERS.get(state.show)?.title(state.which ?? ""), state.q && `“${state.q}”`].filter(Boolean);
  const count = found.length ? `${found.length} of ${plural(view.total, view.noun)}` : `No ${view.noun} matches`;
  const everyone = make("a", { id: "everyone", href: address({ ...state, show: "everyone", which: "", q: "" }) }, "Show everyone");
  $("#shown").replaceChildren(...conditions.length ? [`${count}: `, make("b", {}, conditions.join(" · ")), " ", everyone] : []);
  $("#list").replaceChildren(found.length ? view.draw(shown) : "");
  Object.assign($("#more"), { hidden: shown.length === found.length, textContent: `Show all ${found.length}` });
}

function drawTabs() {
  const tab = (fields, text, isCurrent) => Object.assign(link(fields, text), { ariaCurrent: isCurrent ? "page" : null });
  $("nav").replaceChildren(
    tab({}, "Term", !view.assignment && !view.isSimilar),
    ...assignments.map(each => tab({ assignment: each.name }, each.name, each === view.assignment)),
    data.similar.length ? tab({ view: "similar" }, "Similar work", view.isSimilar) : "");
}

function draw() {
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const assignment = assignments.find(each => each.name === state.assignment);
  view = state.view === "similar" ? similarView(assignment) : assignment ? assignmentView(assignment) : termView();
  document.title = $("h1").textContent = view.title;
  $("#listing h2").textContent = view.heading;
  $("#search").value = state.q ?? "";
  $("#search").placeholder = view.assignment ? "Search by name, number or remark" : "Search by name or number";
  $("#summary").replaceChildren(...view.summary().filter(Boolean));
  drawTabs();
  drawList();
}

// Searching and sorting change this entry of the history. Following a link makes a new one.
function amend(fields) {
  Object.assign(state, fields);
  drawList();
  history.replaceState(null, "", address(state));
}

$("#search").oninput = event => amend({ q: event.target.value });
$("#more").onclick = () => amend({ all: "1" });
addEventListener("hashchange", draw);
addEventListener("click", event => {
  const target = event.target.closest("a[href^='#']");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", target.getAttribute("href"));
  draw();
  if (state.show) $("#listing").scrollIntoView();
  else scrollTo(0, 0);
});
addEventListener("beforeprint", () => {
  isPrinting = true;
  if ($("#notes")) $("#notes").open = true;
  drawList();
});
addEventListener("afterprint", () => {
  isPrinting = false;
  drawList();
});
draw();
