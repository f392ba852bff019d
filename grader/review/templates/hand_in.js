// One hand-in as a whole: its score, comment, time and assignment, and whether it counts.

const outcomeOf = row => row.score === null ? row.status : `${row.score} / ${row.max_score}`;

async function handInPage(handIn) {
  let view;
  async function load() {
    ({ view } = await ask(() => ({ view: "hand_in", hand_in: handIn })));
    learn(handIn, view.row.marks);
    names.set(handIn, view.row.name || view.row.student);
  }
  await load();
  const notebook = (await ask(() => ({ view: "notebook", hand_in: handIn }))).view;
  const facts = make("div", { id: "facts" }), choice = make("div", { className: "line" }), history = make("details", { id: "history" });
  const decide = (label, kind, text) => button(label, () =>
    act(label, seen => saveMark({ handIns: () => [handIn], kind }, () => ({ text }), seen)));
  const count = (label, text) => decide(label, "counts", text);

  function lateness({ handed_in, late, days_late, penalty }) {
    const when = handed_in ? `Handed in ${handed_in.replace("T", " ")}.` : "The time that it was handed in is not known.";
    const days = days_late ? ` ${days_late} ${days_late === 1 ? "day" : "days"} late.` : late ? " Late." : "";
    return when + days + (penalty ? ` The penalty is ${penalty} points.` : "");
  }
  const checkLine = (row, check) => make("tr", { className: "wraps" },
    make("td", {}, make("a", { href: address("question", row.assignment, check.id, handIn) }, check.id)),
    make("td", { className: check.undecided ? "wait" : "" }, `${check.undecided ? "–" : check.points}\u00a0/\u00a0${check.max_points}`),
    make("td", {}, check.comment || check.message));
  const fileOf = row => nameOf(row.file, row.hand_in);
  const factsOf = ({ row, others, replies }) => [
    make("h1", {}, `${nameOf(row.name || row.student, handIn)}: `, make("span", { id: "outcome", className: row.status }, outcomeOf(row))),
    make("p", { className: "soft" }, `${row.assignment || "No assignment"} · ${fileOf(row)} `,
      !$("#hide").checked && make("a", { href: encodeURI(row.feedback), target: "_blank" }, "Feedback")),
    make("p", { className: "note" }, [row.asks && $("#hide").checked ? "Show names to see what it waits for." : row.message, ...row.notes].filter(Boolean).join("\n")),
    ...row.replies.map(({ name, time, text }) => make("p", { className: "note reply" }, `${nameOf(name, handIn)} wrote on ${time.slice(0, 10)}: ${text}`)),
    row.replies.length > 0 && decide("I have looked again", "answered", String(replies)),
    make("p", { id: "lateness" }, lateness(row)),
    ...others.map(other => make("p", {}, other.counted ? "This file counts instead: " : "Also handed in: ",
      make("a", { href: address("hand-in", other.hand_in) }, fileOf(other)), ` (${outcomeOf(other)})`)),
    make("table", {}, ...row.checks.map(check => checkLine(row, check))),
  ];

  const input = (tag, label, kind, properties = {}, ...children) =>
    markField(make(tag, { name: kind, autocomplete: "off", ...properties }, ...children), label, { handIn, kind });
  const options = ["", ...view.assignments].map(name => make("option", { value: name }, name || "As it came"));
  const mayMove = !view.row.checks.length || latest(handIn, "assignment", "");
  // Points for a check that the assignment has lost hold the hand-in until they are emptied.
  const marked = new Set(historyOf(handIn).map(mark => mark.check));
  const lost = [...marked].filter(check => latest(handIn, "points", check)?.value != null && !view.row.checks.some(each => each.id === check));
  let loaded = [news.known, news.edition];

  return {
    place: {},
    element: make("div", { className: "desk" },
      make("div", {}, facts, notebook && make("h2", {}, "Notebook"), notebook && cells(notebook)),
      make("aside", {},
        mayMove && input("select", "Assignment", "assignment", {}, ...options),
        input("input", "Override score", "score", { inputMode: "decimal" }),
        input("textarea", "Comment", "comment", { rows: 3 }),
        input("input", "Handed in", "handed_in", { placeholder: "2027-01-15 23:59" }),
        ...lost.map(check => markField(make("input"), `Points for ${check}, which is no longer a question`, { handIn, kind: "points", check })),
        choice, history)),
    refresh() {
      if (!isSame(loaded, [news.known, news.edition])) load().then(refresh, showOutage);
      loaded = [news.known, news.edition];
      const isChosen = Boolean(latest(handIn, "counts", "")?.value), mayCount = view.row.asks || !view.row.counted;
      redraw(facts, [view, $("#hide").checked], () => factsOf(view));
      redraw(choice, [isChosen, mayCount], () => [mayCount && count("Count this file", "yes"), isChosen && count("Take the choice back", "")]);
      showHistory(history, historyOf(handIn));
    },
  };
}
