
const form = $("#mark");
let saving = Promise.resolve(true), unsaved = 0, lastSent = "";
function markOf(row) {
  const mark = { points: {} };
  for (const { kind, check, value } of row.marks) {
    if (kind === "points") mark.points[check] = value;
    else mark[kind] = value;
  }
  return mark;
}
const field = (label, properties, className = "") => make("label", { className }, label, make("input", properties));

// One request at a time, so that edits arrive in the order in which they were made.
function post(path, body) {
  unsaved++;
  Object.assign($("#saved"), { textContent: "Saving…", className: "" });
  return saving = saving.then(async () => {
    try {
      const response = await fetch(path, { method: "POST", body: JSON.stringify(body) });
      if (!response.ok) throw new Error(await response.text());
      data = await response.json();
      draw();
      $("#saved").textContent = unsaved > 1 ? "Saving…" : "Saved";
      return true;
    } catch (error) {
      lastSent = "";
      Object.assign($("#saved"), { textContent: `Not saved: ${error.message}`, className: "failed" });
      return false;
    } finally {
      unsaved--;
    }
  });
}

function showFeedback() {
  if (chosen) $("#feedback").contentWindow.location.replace(encodeURI(chosen));
}

// Checks that wait on the same cell share one comparison. It stays once they are marked.
function comparisons(row) {
  const { points } = markOf(row);
  const waiting = row.checks.filter(check => (check.undecided || check.id in points) && check.comparison).map(check => check.comparison);
  const side = (title, text) => make("div", {}, make("b", {}, title), make("pre", {}, text || "Nothing."));
  return [...new Map(waiting.map(each => [each.cell, each])).values()].map(({ cell, saved, fresh }) =>
    make("div", { className: "wide comparison" }, side(`Cell ${cell}, as the student saved it`, saved), side("As it ran here", fresh)));
}

function showHistory(row) {
  const lines = row.marks.map(({ time, marker, kind, check, value }) =>
    make("li", {}, `${time.slice(0, 16).replace("T", " ")}, ${marker}: ${check || kind} ${value ?? "cleared"}`));
  $("#history").hidden = !lines.length;
  $("#history ul").replaceChildren(...lines);
}

// What a save can change. The fields are left alone, as the marker may be typing in one.
function showState(row) {
  form.row = row;
  Object.assign($("#state"), { className: row.status, textContent: row.message });
  $("#count").hidden = row.counted;
  showHistory(row);
}

function choose(row) {
  document.activeElement.blur();
  chosen = row?.feedback ?? null;
  $("#panel").hidden = !row;
  drawTable();
  if (!row) return;
  const mark = markOf(row), most = row.max_score || undefined;
  const points = (name, max, value, placeholder) => ({ type: "number", name, min: 0, max, step: "any", value: value ?? "", placeholder });
  const choices = ["", ...Object.keys(data.max_scores)].map(name => make("option", { selected: name === row.assignment }, name));
  lastSent = "";
  form.replaceChildren(
    make("p", { className: "wide" }, make("b", {}, who(row)), " ", make("span", { id: "state" })),
    ...comparisons(row),
    ...(row.checks.length ? [] : [make("label", {}, "Assignment", make("select", { name: "assignment" }, ...choices))]),
    ...row.checks.map(check => field(`${check.id} (of ${check.max_points})`,
      points(`points:${check.id}`, check.max_points, mark.points?.[check.id], check.undecided ? "?" : check.points))),
    field("Override score", points("score", most, mark.score, "")),
    field("Comment", { name: "comment", value: mark.comment ?? "" }, "grow"),
    field("Handed in", { type: "datetime-local", name: "handed_in", value: mark.handed_in?.slice(0, 16) ?? "" }),
    make("button", {}, "Save and go on"),
    make("button", { id: "count", type: "button", onclick: () => saveMark(true) }, "Count this file"),
    make("button", { type: "button", onclick: clearMark }, "Clear mark"),
    make("button", { type: "button", onclick: () => choose(null) }, "Close"),
    make("details", { id: "history", className: "wide" }, make("summary", {}, "Earlier marks"), make("ul", {})));
  showState(row);
  form.elements.comment.setAttribute("list", "comments");
  $(".chosen")?.scrollIntoView({ block: "nearest" });
  showFeedback();
}

function edit() {
  const input = form.querySelector(form.row.assignment ? "[placeholder='?']" : "select") || form.elements.score;
  input.focus();
}

// `counts` is true to choose this file, false to take that back, and null to leave it.
function saveMark(counts = null) {
  if (!form.reportValidity()) return Promise.resolve(false);
  const row = form.row, values = Object.fromEntries(new FormData(form));
  const given = row.checks.map(check => [check.id, values[`points:${check.id}`]]).filter(([, text]) => text !== "");
  const mark = {
    student: row.student, assignment: values.assignment ?? row.assignment, sha256: row.sha256, hand_in: row.hand_in, counts,
    points: Object.fromEntries(given.map(([id, text]) => [id, +text])),
    score: values.score === "" ? null : +values.score, comment: values.comment, handed_in: values.handed_in,
  };
  if (lastSent === JSON.stringify(mark)) return saving;
  lastSent = JSON.stringify(mark);
  return post("mark", mark).then(saved => (showFeedback(), saved));
}

function clearMark() {
  for (const input of form.querySelectorAll("input")) input.value = "";
  saveMark(false);
}

function move(step, wanted = () => true) {
  const at = visible.findIndex(row => row.feedback === chosen);
  const ahead = [...visible.slice(at + 1), ...visible.slice(0, Math.max(at, 0))];
  const next = (step > 0 ? ahead : ahead.reverse()).find(wanted);
  if (next) choose(next);
  return next;
}

function deadlineForm(name) {
  const deadline = data.deadlines[name] || { due: "", percent: 0, percent_per_day: 0, extensions: {} };
  const percent = key => ({ type: "number", name: key, min: 0, max: 100, step: "any", value: deadline[key] });
  const lines = Object.entries(deadline.extensions).map(entry => entry.join(" = ")).join("\n");
  const due = deadline.due.length === 10 ? `${deadline.due}T23:59` : deadline.due.slice(0, 16);
  const element = make("form", { id: `deadline-${name}` },
    field("Due", { type: "datetime-local", name: "due", value: due }),
    field("% off if late", percent("percent")), field("% off each day", percent("percent_per_day")),
    make("label", { className: "wide" }, "Extensions, one a line",
      make("textarea", { name: "extensions", value: lines, placeholder: "student = 2027-01-20 17:00" })));
  element.onsubmit = event => event.preventDefault();
  element.onchange = () => {
    const values = Object.fromEntries(new FormData(element));
    const pairs = values.extensions.split("\n").filter(line => line.trim())
      .map(line => [line.split("=")[0].trim(), line.split("=")[1]?.trim() ?? line]);
    const edited = { due: values.due, percent: +values.percent, percent_per_day: +values.percent_per_day, extensions: Object.fromEntries(pairs) };
    post("deadline", { assignment: name, deadline: values.due ? edited : null });
  };
  return make("details", {}, make("summary", {}, `Due date and late penalty for ${name}`), element);
}

afterDraw = () => {
  const open = data.submissions.find(row => row.feedback === chosen);
  if (open) showState(open);
  const comments = tally(data.submissions.map(row => row.comment).filter(Boolean)).sort((a, b) => b[1] - a[1]);
  $("#comments").replaceChildren(...comments.map(([value]) => make("option", { value })));
};
$("#deadlines").append(make("h2", {}, "Due dates"), ...assignments().map(deadlineForm));

form.onchange = () => saveMark();
form.onsubmit = async event => {
  event.preventDefault();
  const from = chosen;
  if (await saveMark(form.row.asks || null) && chosen === from) move(1, needsPerson) ? edit() : document.activeElement.blur();
};
$("main").onclick = event => {
  const row = event.target.row || event.target.closest("tr")?.row;
  if (!row || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  choose(row);
};
onbeforeunload = event => { if (unsaved) event.preventDefault(); };
onkeydown = event => {
  const typing = event.target.matches("input, select, textarea");
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return typing ? event.target.blur() : choose(null);
  const action = typing ? null : {
    j: () => move(1), k: () => move(-1), n: () => move(1, needsPerson) && edit(),
    e: () => chosen && edit(), "/": () => $("#filter").focus(),
  }[event.key];
  if (action) { event.preventDefault(); action(); }
};
