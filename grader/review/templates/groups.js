// One decision for many students: all who wait for one cause, or all who made one mistake.

const causeAddress = ({ kind, subject }, ...more) => address("cause", kind, subject, ...more);
const mistakeAddress = ({ assignment, check, failure }, ...more) => address("mistake", assignment, check, failure, ...more);
const SUGGESTED_SECONDS = 120;

// `answers` are [hand-in, check, points].
function settleBySelfCheck(answers, label, words) {
  const students = plural(new Set(answers.map(([handIn]) => handIn)).size, "student");
  const edits = answers.map(([handIn, check, points]) => ({ hand_ins: [handIn], kind: "points", check, text: String(points) }));
  const give = () => act(label, seen => saveMarks(() => edits, seen, () => `${words} for ${students}`));
  return answers.length > 0 && button(`${label} (${students})`, give);
}

function remedyFor({ cause, assignments }) {
  const isLibrary = cause.kind === "package";
  const input = make("input", isLibrary
    ? { name: "library", ariaLabel: "The package", value: cause.subject.split(".")[0], size: 14 }
    : { name: "seconds", ariaLabel: "Seconds", value: SUGGESTED_SECONDS, size: 5, inputMode: "numeric" });
  function apply() {
    const warning = `Install “${input.value}” on this machine? The name comes from students' code, so be sure that it is the package you mean.`;
    if (isLibrary && !confirm(warning)) return;
    act("Grading again", () => ask(() => ({ remedy: isLibrary ? { library: input.value } : { seconds: Number(input.value) || 0, assignments } })));
  }
  const [before, after] = isLibrary ? ["Add", "to the course"] : ["Allow", "seconds for each cell"];
  return make("span", {}, `${before} `, input, ` ${after} `, button("and grade again", apply, "", { className: "first", disabled: Boolean(news.doing) }));
}

function causeCard(summary, remedies) {
  return make("section", { className: "card cause" },
    make("b", {}, summary.words), " ", make("span", { className: "soft" }, summary.assignments.join(", ")),
    make("div", { className: "line" },
      remedies.includes(summary.cause.kind) && remedyFor(summary),
      settleBySelfCheck(summary.passed, "Accept the work whose saved self-check passed", "accepting the work"),
      settleBySelfCheck(summary.failed, "Fail the work whose saved self-check failed", "failing the work"),
      make("a", { href: causeAddress(summary.cause) }, "Go through them one by one")),
    summary.passed.length > 0 && make("small", { className: "soft" }, "Accepted work is not tried on hidden data."));
}

// One student on each screen, with all their answers that wait for this cause.
async function causePage(cause, handIn, after = 0) {
  const { view } = await ask(() => ({ view: "cause", cause }));
  const student = view.students.find(each => each.hand_in === handIn) ?? view.students.find(each => each.hand_in > after) ?? view.students[0];
  if (!student) return { place: {}, element: make("p", { id: "finished", className: "note" }, "Nobody waits for this any more. ", make("a", { href: "#" }, "Back to the list")) };
  const answers = [];
  for (const check of student.checks) answers.push(await loadAnswer(student.hand_in, check));
  const notebook = answers.some(answer => !hasCells(answer)) && titled("Notebook", await notebookOf(student.hand_in));
  const who = make("span", { id: "who" });
  function goOn() {
    navigate(async () => {
      await Promise.all([...element.querySelectorAll(".live")].map(input => input.commit()));
      await settled();
      return troubles.size ? null : causePage(cause, 0, student.hand_in);
    });
  }
  const edit = (answer, points) => ({ hand_ins: [student.hand_in], kind: "points", check: answer.verdict.id, text: String(points) });
  const giveAll = (label, pointsOf) => button(label, async () => {
    const words = () => `“${label}” for ${nameOf(student.name, student.hand_in)}`;
    if (await act(label, seen => saveMarks(() => answers.map(answer => edit(answer, pointsOf(answer.verdict))), seen, words))) goOn();
  });
  const pointsField = ({ verdict }) => markField(make("input", { name: "points", inputMode: "decimal", autocomplete: "off" }),
    `${verdict.id}, of ${verdict.max_points}`, { handIn: student.hand_in, kind: "points", check: verdict.id });
  const section = answer => make("section", { className: "waiting" }, make("h2", {}, answer.verdict.id), verdictOf(answer), answerAndModel(answer), hiddenDataOf(answer));
  const element = make("div", { className: "desk" },
    make("div", {}, make("h1", {}, view.words), make("p", {}, who, ` · ${student.assignment}`), ...answers.map(section), comparisonOf(answers[0]), notebook),
    make("aside", {}, ...answers.map(pointsField),
      make("div", { className: "line" }, giveAll("All are right", each => each.max_points), giveAll("All are wrong", each => each.points)),
      make("div", { className: "line" }, button("Next", goOn, "Enter", { className: "first" }))));
  return {
    element, address: causeAddress(cause, student.hand_in), place: {}, keys: { Enter: goOn, n: goOn },
    refresh() { who.textContent = nameOf(student.name, student.hand_in); },
  };
}

const inState = (mistake, ...states) => mistake.members.filter(each => states.includes(each.state)).map(each => each.hand_in);
const givenOf = ({ given, most }) => [given.points != null && `${given.points} of ${most}`, given.comment && `“${given.comment}”`].filter(Boolean).join(", ");

function giveGroup(mistake, handIns, { points = "", comment = "" }, seen) {
  const edit = (kind, text) => ({ hand_ins: handIns, kind, check: mistake.check, text: String(text), group: mistake.failure });
  const words = () => `the mark on ${mistake.check} for ${plural(handIns.length, "student")}`;
  return saveMarks(() => [edit("points", points), edit("comment", comment)], seen, words);
}

// For those who came in after the group was marked.
function offerOf(mistake) {
  const open = inState(mistake, "open");
  return open.length > 0 && givenOf(mistake) &&
    button(`Give the same to ${open.length} more`, () => act("The same mark", seen => giveGroup(mistake, open, mistake.given, seen)), "", { className: "first" });
}

const mistakeLine = mistake => make("tr", { className: "wraps" },
  make("td", {}, make("a", { href: mistakeAddress(mistake), className: "count" }, plural(mistake.members.length, "student"))),
  make("td", {}, make("b", {}, `${mistake.assignment}: ${mistake.check} `), mistake.words),
  make("td", {}, make("span", { className: "good" }, givenOf(mistake)), " ", offerOf(mistake)));

async function mistakePage(assignment, check, failure, handIn) {
  let mistake, loaded;
  async function load() {
    const reply = await ask(() => ({ view: "mistake", assignment, check, failure }));
    [mistake, loaded] = [reply.view, [reply.known, reply.edition]];
  }
  await load();
  const example = await loadAnswer(handIn || mistake.members[0].hand_in, check);
  const notebook = !hasCells(example) && await notebookOf(example.hand_in);
  const give = () => act("The group's mark", async seen => {
    const reply = await giveGroup(mistake, inState(mistake, "open", "marked"), { points: points.value, comment: comment.value }, seen);
    await load();
    if (!reply.stale) for (const input of [points, comment]) input.discard();
    return reply;
  }, loaded[0]);
  const draft = (input, kind, label, onEnter) => field(input, { id: `group ${assignment} ${check} ${failure} ${kind}`, label, onEnter, current: () => String(mistake.given[kind] ?? "") });
  const points = draft(make("input", { name: "points", inputMode: "decimal", autocomplete: "off" }), "points", "The group's points", () => comment.focus());
  const comment = draft(make("textarea", { name: "comment", rows: 3 }), "comment", "The group's comment", () => send.focus());
  const send = button("", give, "", { className: "first", id: "give" }), members = make("p", { id: "members" }), whose = make("h2");
  const memberLink = ({ hand_in, name, state }) => [
    make("a", { href: mistakeAddress(mistake, hand_in) }, nameOf(name, hand_in)), state === "apart" && " (marked apart)", ", "];
  return {
    place: {}, keys: { p: () => points.focus(), c: () => comment.focus() },
    poll: () => isSame(loaded, [news.known, news.edition]) || load(),
    element: make("div", { className: "desk" },
      make("div", {}, make("h1", {}, `${assignment}: one mistake in ${check}`), whose, verdictOf(example), answerAndModel(example), hiddenDataOf(example), notebook),
      make("aside", {},
        make("label", { className: "field" }, `Points, of ${mistake.most}. Leave it empty to keep the grader's`, points),
        make("label", { className: "field" }, "Comment", comment),
        make("div", { className: "line" }, send, make("a", { href: "#" }, "Back to the list")), members)),
    refresh() {
      const count = inState(mistake, "open", "marked").length;
      Object.assign(send, { textContent: `Give this to ${plural(count, "student")}`, disabled: !count });
      redraw(whose, $("#hide").checked, () => ["For example, ", make("a", { href: address("question", assignment, check, example.hand_in) }, nameOf(example.name, example.hand_in))]);
      redraw(members, [mistake.members, $("#hide").checked], () => mistake.members.flatMap(memberLink).slice(0, -1));
    },
  };
}
