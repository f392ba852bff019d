// All that a marker sees of one answer.

const isEssay = ({ verdict }) => verdict.reasons.some(reason => reason.key === "to_be_marked");
const titled = (title, content, properties = {}) => make("div", properties, make("h2", {}, title), content);

function verdictOf(answer) {
  const { verdict } = answer;
  const outcome = verdict.undecided ? "The grader could not decide." : `The grader gave ${verdict.points} of ${verdict.max_points}.`;
  return !isEssay(answer) && make("p", { className: "note" }, make("b", {}, outcome), " ", verdict.message);
}

// An answer that is not in its place has the rest of the student's text where it would be.
function answerAndModel({ html, elsewhere, place, is_blank, model }) {
  const title = is_blank ? "Left blank: the notebook has no new text" : {
    "": "Answer", empty: "Nothing is written in its place. New text elsewhere", not_found: "Its place was not found. The notebook's new text",
  }[place];
  const own = place && elsewhere ? cells(elsewhere, "answer") : html && cells(html, "answer");
  const more = !place && elsewhere && titled("New text elsewhere in the notebook", cells(elsewhere));
  return make("div", { className: "pair" },
    (own || is_blank) && make("div", { id: "answer" }, make("h2", {}, title), own, more),
    model && titled("Model answer", cells(model), { id: "model" }));
}

function comparisonOf({ verdict: { comparison }, difference }) {
  const sides = (titles, texts, className) =>
    make("div", { className: `pair ${className}` }, ...titles.map((title, side) => titled(title, make("pre", {}, texts[side] || "Nothing."))));
  return comparison && make("div", {},
    difference && sides(["The first line that differs, as saved", "As it ran here"], difference, "difference"),
    sides([`Cell ${comparison.cell}, as the student saved it`, "As it ran here"], [comparison.saved, comparison.fresh], "comparison"));
}

function hiddenDataOf({ hidden }) {
  const lines = ({ agrees, title, own, expected, difference }) => [
    make("tr", {}, make("td", { className: agrees ? "good" : "bad" }, `${agrees ? "✓" : "✗"} ${title}`),
      ...[own, expected].map(text => make("td", {}, make("pre", {}, text)))),
    difference && make("tr", {}, make("td"), make("td", { colSpan: 2 }, `Where they differ: ${difference}`)),
  ];
  return hidden.length > 0 && make("details", { id: "hidden", open: hidden.some(look => !look.agrees) },
    make("summary", {}, "On hidden data, which no student sees"),
    make("table", {}, make("tr", {}, ...["", "The student's", "Expected"].map(title => make("th", {}, title))), ...hidden.flatMap(lines)));
}

const hasCells = answer => Boolean(answer.html || answer.elsewhere || answer.is_blank);

async function notebookOf(handIn) {
  if (!hasWholeHandIns) return make("p", { className: "note" }, "Your link does not open the whole notebook. Leave this answer to the instructor.");
  const { view } = await ask(() => ({ view: "notebook", hand_in: handIn }));
  return cells(view || "<p>The notebook is not stored. Grade it again.</p>");
}

async function loadAnswer(handIn, check) {
  const { view } = await ask(() => ({ view: "answer", check, hand_in: handIn }));
  learn(handIn, view.marks);
  names.set(handIn, view.name);
  return view;
}
