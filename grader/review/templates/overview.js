// The first page: what waits and why, the class's own mistakes, every question's progress, and due dates.

const MISTAKES_AT_FIRST = 8;

async function overviewPage() {
  let view, loaded;
  async function load() {
    const reply = await ask(() => ({ view: "overview" }));
    [view, loaded] = [reply.view, [reply.known, reply.edition]];
  }
  await load();

  const handInLine = row => make("tr", { className: "wraps" },
    make("td", {}, make("a", { href: address("hand-in", row.hand_in) }, nameOf(row.name || row.student, row.hand_in))),
    make("td", {}, row.assignment), make("td", { className: row.status }, outcomeOf(row)),
    make("td", {}, !row.counted ? "Not counted" : $("#hide").checked ? "" : row.message));
  const questionLine = (name, { check, label, answers, left }) => make("tr", {},
    make("td", {}, make("a", { href: address("question", name, check) }, check), " ", make("span", { className: "soft" }, label !== check && label)),
    make("td", { width: "20%" }, make("progress", { max: answers, value: answers - left })),
    make("td", { width: "25%", className: left ? "wait" : "soft" }, left ? `${left} of ${answers} left` : "Done"));

  const found = make("table", { id: "found" }), held = make("div", { id: "held" }), requests = make("div", { id: "requests" }), notices = make("div", { id: "notices" });
  const search = make("input", { type: "search", id: "search", placeholder: "Find a student", ariaLabel: "Find a student" });
  const causes = make("div", { id: "causes" }), mistakes = make("div", { id: "mistakes" });
  const absentLine = label => make("tr", {}, make("td", {}, label), make("td", { colSpan: 3 }, "Nothing was handed in."));
  search.oninput = () => ask(() => ({ view: "search", text: search.value })).then(({ view }) => {
    const lines = [...view.rows.map(handInLine), ...view.absent.map(absentLine)];
    found.replaceChildren(...lines.length || !search.value ? lines : ["Nobody has that name or id."]);
  }, showOutage);
  // One with a mark to offer is never folded away.
  function mistakeTables() {
    const { true: first = [], false: rest = [] } = Object.groupBy(view.mistakes, (each, at) => at < MISTAKES_AT_FIRST || Boolean(offerOf(each)));
    const table = some => make("table", {}, ...some.map(mistakeLine));
    return [make("h2", {}, "Common mistakes"), table(first), rest.length > 0 && make("details", {}, make("summary", {}, `${rest.length} more`), table(rest))];
  }
  const assignments = view.assignments.map(({ name }) =>
    ({ name, table: make("table"), due: deadlineOf(name, () => view.deadlines[name] ?? null, load) }));
  const firstOpen = () => $(".questions td.wait")?.parentNode.querySelector("a").click();

  return {
    place: {}, keys: { "/": () => search.focus(), n: firstOpen },
    element: make("div", { className: "narrow" }, make("div", { className: "line" }, search), found, notices, requests, causes, held,
      ...assignments.map(({ name, table, due }) => make("section", { className: "questions" }, make("h2", {}, name), table, isInstructor && due.element)),
      mistakes),
    poll: () => isSame(loaded, [news.known, news.edition]) || load(),
    refresh() {
      const hides = $("#hide").checked;  // a search, a notice or an extension would show a name
      if (loaded[0] !== news.known) load().then(refresh, showOutage);
      loaded[0] = news.known;
      search.hidden = found.hidden = hides || !hasWholeHandIns;
      for (const each of document.querySelectorAll(".extensions")) each.hidden = hides;
      redraw(notices, [view.notices, hides], () => hides ? [] : view.notices.map(text => make("p", { className: "note" }, text)));
      redraw(causes, [view.causes, view.remedies, news.doing], () =>
        view.causes.length ? [make("h2", {}, "What waits, by cause"), ...view.causes.map(each => causeCard(each, view.remedies))] : []);
      redraw(mistakes, view.mistakes, () => view.mistakes.length ? mistakeTables() : []);
      redraw(requests, [view.requests, hides], () =>
        view.requests.length ? [make("h2", {}, "Asked to look again"), make("table", {}, ...view.requests.map(handInLine))] : []);
      redraw(held, [view.held, $("#hide").checked], () =>
        view.held.length ? [make("h2", {}, "Hand-ins that need a person"), make("table", {}, ...view.held.map(handInLine))] : []);
      for (const { name, table, due } of assignments) {
        const questions = view.assignments.find(each => each.name === name)?.questions ?? [];
        redraw(table, questions, () => questions.map(question => questionLine(name, question)));
        due.refresh();
      }
    },
  };
}

function deadlineOf(assignment, deadline, reload) {
  async function save(edit, seen) {
    const reply = await ask(() => ({ deadline: { assignment, ...edit, seen } }));
    await reload().catch(showOutage);
    return reply;
  }
  const labelled = (label, input) => make("label", { className: "field" }, label, input);
  const part = (label, part, properties, student = "") => labelled(label, field(make("input", { name: part, ...properties }), {
    id: `deadline ${assignment} ${part} ${student}`, label, version: deadline,
    current: () => String((student ? deadline()?.extensions[student] : deadline()?.[part]) || "").replace("T", " "),
    save: (text, seen) => save({ part, student, text }, seen),
  }));

  const add = () => act("New extension", async () => {
    if (!until.value.trim()) throw new Error("Give the student's own due date.");
    const reply = await save({ part: "extension", student: student.value, text: until.value }, deadline());
    if (!reply.stale) for (const input of [student, until]) input.discard();
    return reply;
  });
  const draft = (label, onEnter) => field(make("input"), { id: `extension ${assignment} ${label}`, label, onEnter });
  const student = draft("Student", () => until.focus()), until = draft("Until", add);
  function remove() {
    if (confirm(`Remove the due date of ${assignment}, with its penalties and extensions?`))
      act("Removing the due date", () => save({ part: "all" }, deadline()));
  }

  const summary = make("summary"), extensions = make("div", { className: "line extensions" }), rows = new Map();
  const remover = button("Remove the due date", remove);
  const hasDraft = Object.keys(drafts).some(id => id.includes(` ${assignment} `));
  return {
    element: make("details", { id: `deadline-${assignment}`, open: hasDraft }, summary,
      make("div", { className: "line" }, part("Due", "due", { placeholder: "2027-01-15 23:59", size: 24 }),
        part("% off if late", "percent", { size: 6 }), part("% off each day", "percent_per_day", { size: 6 }), remover),
      make("h3", {}, "Extensions"), extensions,
      make("div", { className: "line" }, labelled("Student", student), labelled("Until", until), button("Add extension", add))),
    refresh() {
      summary.textContent = deadline() ? `Due ${deadline().due.slice(0, 16).replace("T", " ")}` : "No due date";
      remover.hidden = !deadline();
      const students = Object.keys(deadline()?.extensions ?? {});
      for (const key of students) if (!rows.has(key)) rows.set(key, extensions.appendChild(part(key, "extension", { size: 24 }, key)));
      for (const [key, row] of rows) row.hidden = !students.includes(key) && !row.querySelector(".unsaved");
    },
  };
}
