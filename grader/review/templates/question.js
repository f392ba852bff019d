// One question: one answer at a time, beside the model answer and the rubric.

let listed = {};  // the question's answers: { question, edition, answers }
const trail = [];  // the answers that this tab has shown, for going back

async function loadAnswers(assignment, check) {
  const question = address(assignment, check);
  if (listed.question === question && listed.edition === news.edition) return;
  const { view, edition } = await ask(() => ({ view: "question", assignment, check }));
  for (const answer of view) learn(answer.hand_in, answer.marks);
  listed = { question, edition, answers: view };
}

// Without `handIn`, the server deals the next unmarked answer after `after`.
async function questionPage(assignment, check, handIn, after = 0) {
  await loadAnswers(assignment, check);
  const { view } = await ask(() => ({ view: handIn ? "answer" : "next", assignment, check, hand_in: handIn || after }));
  return view ? answerPage(assignment, check, view) : finishedPage(assignment, check);
}

function finishedPage(assignment, check) {
  const words = make("p", { id: "finished", className: "note" }), list = make("tbody");
  const back = () => location.hash = trail.pop() ?? "";
  const line = group => {
    const [{ hand_in, name }] = group, mark = latest(hand_in, "points", check);
    return make("tr", {},
      make("td", {}, make("a", { href: address("question", assignment, check, hand_in) }, nameOf(name, hand_in)),
        group.length > 1 && ` and ${group.length - 1} identical`),
      make("td", {}, mark?.value ?? ""), make("td", {}, mark?.comment), make("td", {}, mark?.value != null && mark.marker));
  };
  const groups = () => Map.groupBy(listed.answers, each => each.likeness + stateOf(each.hand_in, check)).values();
  return {
    place: { assignment, check }, keys: { b: back }, poll: () => loadAnswers(assignment, check),
    element: make("div", { className: "narrow" }, make("h1", {}, `${assignment}: ${check}`), words,
      make("table", {}, make("thead", {}, make("tr", {}, ...["Answer", "Points", "Rubric", "Marker"].map(title => make("th", {}, title)))), list)),
    refresh() {
      redraw(words, [news.left, news.ungraded], () => news.left
        ? [`${news.left} left, which have just come in or other markers have open. `, button("Look again", () => route())]
        : [news.ungraded ? "More may come: grading is not finished." : "No answer is left to mark."]);
      redraw(list, [news.known, listed.edition, $("#hide").checked], () => [...groups()].map(line));
    },
  };
}

const stateOf = (handIn, check) => JSON.stringify(contentOf(latest(handIn, "points", check)));

async function answerPage(assignment, check, answer) {
  const handIn = answer.hand_in, { verdict } = answer, here = address("question", assignment, check, handIn);
  learn(handIn, answer.marks);
  names.set(handIn, answer.name);

  // A group is the identical answers that are also marked alike, so one that was marked apart stays apart.
  const isAlike = other => stateOf(other, check) === stateOf(handIn, check);
  const { answers } = listed, likeness = answers.find(each => each.hand_in === handIn)?.likeness;
  const twins = answers.filter(each => each.likeness === likeness && each.hand_in !== handIn).map(each => each.hand_in).filter(isAlike);
  // Points go to the group while it waits. A dispute is one student's, and so is a comment.
  const box = (id, checked) => make("input", { type: "checkbox", id, checked, className: "whom", onchange: () => commitAll() });
  const together = box("together", verdict.undecided), commentTogether = box("comment-together", false);
  const choice = (input, words) => twins.length > 0 && make("label", { onmousedown: event => event.preventDefault() }, input, ` ${words}`);
  const group = input => () => [handIn, ...input.checked ? twins.filter(isAlike) : []];
  const handIns = group(together);
  const target = kind => ({ handIn, handIns: kind === "points" ? handIns : group(commentTogether), kind, check });
  const commitAll = () => Promise.all([...element.querySelectorAll(".live")].map(input => input.commit()));
  const mark = () => latest(handIn, "points", check);

  function goOn() {
    navigate(async () => {
      await commitAll();
      await settled();
      return troubles.size ? null : questionPage(assignment, check, 0, handIn);
    });
  }
  function step(by) {
    const group = new Set(handIns().slice(1)), order = listed.answers.map(each => each.hand_in).filter(each => !group.has(each));
    open(order.at((order.indexOf(handIn) + by) % order.length));
  }
  const open = other => navigate(() => questionPage(assignment, check, other));
  const back = () => {
    while (trail.at(-1) === here) trail.pop();
    if (trail.length) location.hash = trail.pop();
  };
  const give = (label, edit) => act(label, seen => saveMark(target("points"), edit, seen));
  function clear() {
    const cleared = kind => ({ hand_ins: target(kind).handIns(), kind, check, text: "" });
    const kinds = () => latest(handIn, "comment", check)?.value ? ["points", "comment"] : ["points"];
    act("Clear", seen => saveMarks(() => kinds().map(cleared), seen, describe));
  }
  function toggle(item) {
    let wanted;  // fixed at the first try, so that "Use mine" gives what the marker meant
    give("Rubric item", () => {
      const { items } = contentOf(mark());
      return wanted ??= { items: items.includes(item) ? items.filter(each => each !== item) : [...items, item] };
    });
  }

  const whole = make("div", { id: "notebook", hidden: true });
  const shown = answerAndModel(answer);
  async function toggleNotebook() {
    if (!whole.firstChild) whole.replaceChildren(await notebookOf(handIn));
    whole.hidden = !whole.hidden;
    shown.hidden = !whole.hidden && hasCells(answer);
  }
  function scrollToAnswer() {
    const cell = verdict.cells[0] ?? verdict.cell;
    if (whole.hidden) return scrollTo(0, 0);
    whole.firstChild.shadowRoot?.querySelector(`#cell-${cell}, [id^="cell-${cell}-"]`)?.scrollIntoView({ block: "center" });
  }
  const showNotebook = () => toggleNotebook().then(scrollToAnswer, showOutage);
  if (!hasCells(answer)) await toggleNotebook();

  const rubric = rubricOf(assignment, check, { toggle, applied: () => contentOf(mark()).items });
  const points = make("input", { name: "points", inputMode: "decimal", autocomplete: "off" });
  const comment = make("textarea", { name: "comment", rows: 2 });
  const [who, left, score, given, history] = [["a", "who"], ["span", "left"], ["b", "score"], ["span", "given"], ["details", "history"]]
    .map(([tag, id]) => make(tag, { id }));
  const warning = make("p", { id: "warning", className: "wait" });
  if (hasWholeHandIns) who.href = address("hand-in", handIn);
  left.className = given.className = "soft";

  const element = make("div", { className: "desk" },
    make("div", {},
      make("h1", {}, `${assignment}: ${check} `, make("span", { className: "soft" }, verdict.label !== check && verdict.label)),
      make("div", { className: "line" }, who, left, hasCells(answer) && hasWholeHandIns && button("Whole notebook", showNotebook, "w")),
      verdictOf(answer), shown, comparisonOf(answer), hiddenDataOf(answer), whole),
    make("aside", {},
      make("div", { className: "line" }, score, given), warning,
      choice(together, `Mark all ${twins.length + 1} ${answer.is_blank ? "blank" : "identical"} answers as one`),
      rubric.element,
      markField(points, "Points", target("points"), { next: comment }), markField(comment, "Comment", target("comment"), { onEnter: goOn }),
      choice(commentTogether, `Give this comment to all ${twins.length + 1}`),
      make("div", { className: "line" },
        button("Next", goOn, "Enter", { className: "first" }), button("Back", back, "b"),
        button("Clear", clear)),
      make("p", { className: "soft" }, ...[["a", "add an item"], ["p", "points"], ["c", "comment"], ["j", "down"], ["k", "up"]]
        .flatMap(([key, does]) => [make("span", { className: "hint" }, make("kbd", {}, key), ` ${does}`), " "])),
      history));

  return {
    element, address: here, place: { assignment, check, hand_in: handIn },
    poll: () => loadAnswers(assignment, check),
    shown() {
      trail.push(here);
      if (!hasCells(answer) && !verdict.comparison) scrollToAnswer();
    },
    keys: {
      ...rubric.keys, Enter: goOn, n: goOn, b: back, j: () => step(1), k: () => step(-1), w: showNotebook,
      p: () => { points.focus(); points.select(); }, c: () => comment.focus(),
    },
    refresh() {
      const value = mark()?.value ?? null, override = latest(handIn, "score", "")?.value ?? null;
      who.textContent = nameOf(answer.name, handIn);
      score.textContent = `${value ?? (verdict.undecided ? "–" : verdict.points)} / ${verdict.max_points}`;
      given.textContent = value !== null ? `by ${mark().marker}` : verdict.undecided ? "not marked" : "by the grader";
      showHistory(history, historyOf(handIn).filter(each => each.check === check));
      if (news.place.assignment !== assignment || news.place.check !== check) return;
      left.textContent = `${news.left} of ${listed.answers.length} left`;
      warning.textContent = [
        news.company && `${news.company} has this answer open too.`,
        override !== null && `The whole score is overridden to ${override}, so these points do not change it.`,
        !listed.answers.some(each => each.hand_in === handIn) && "Another of the student's files counts.",
      ].filter(Boolean).join(" ");
      rubric.refresh();
    },
  };
}

function rubricOf(assignment, check, { toggle, applied }) {
  const list = make("div", { id: "rubric" }), rows = new Map();
  let items = [], keys = {};
  const itemOf = id => items.find(item => item.id === id);
  const pointsOf = text => {
    const points = Number(text.replace("−", "-").normalize("NFKC"));
    if (!text.trim() || !Number.isFinite(points)) throw new Error("Give the item's points as a number.");
    return points;
  };

  function part(input, id, name, parse) {
    const current = () => String(itemOf(id)?.[name] ?? "");
    const save = (text, seen) => ask(() => {
      if (!itemOf(id)) throw new Error("That item is no longer in the rubric.");
      const item = news.rubric.find(each => each.id === id) ?? itemOf(id);
      return { item: { ...item, [name]: parse(text), version: String(item[name]) === seen ? item.version : 0 } };
    });
    return field(input, { id: `item ${id} ${name}`, label: `Item's ${name}`, current, version: current, save, onEnter: () => input.blur() });
  }
  function remove(id) {
    if (!confirm("Take this item from the rubric, and from every answer that has it?")) return;
    act("Removing the item", () => ask(() => ({ item: { ...itemOf(id), removed: true } })));
  }
  const row = id => make("div", { className: "item" },
    button(keys[id], () => toggle(id)),
    part(make("input", { inputMode: "text" }), id, "points", pointsOf), part(make("textarea", { rows: 1 }), id, "comment", String),
    button("×", () => remove(id), "", { ariaLabel: "Remove the item" }));

  let isAdding = false;
  async function add() {
    if (isAdding) return;
    isAdding = true;
    await act("New item", async () => {
      const reply = await ask(() => ({ assignment, check, item: { assignment, check, points: pointsOf(points.value), comment: comment.value } }));
      for (const input of [points, comment]) { input.discard(); input.blur(); }
      toggle(reply.rubric.at(-1).id);
      return reply;
    });
    isAdding = false;
  }
  const draft = (input, name, onEnter) => field(input, { id: `new item ${assignment} ${check} ${name}`, label: `New item's ${name}`, onEnter });
  const points = draft(make("input", { placeholder: "Pts" }), "points", () => comment.focus());
  const comment = draft(make("textarea", { rows: 1, placeholder: "A new item's comment" }), "comment", add);
  const press = key => () => items.filter(item => keys[item.id] === key).forEach(item => toggle(item.id));

  return {
    element: make("div", {}, make("h2", {}, "Rubric"), list,
      make("div", { className: "item" }, make("span"), points, comment, button("+", add, "", { ariaLabel: "Add the item" }))),
    keys: { a: () => points.focus(), ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map(key => [key % 10, press(key)])) },
    refresh() {
      ({ rubric: items, keys } = news);
      for (const [id, element] of rows) if (!itemOf(id)) {
        for (const input of element.querySelectorAll(".live")) input.discard();
        element.remove();
        rows.delete(id);
      }
      for (const { id } of items) {
        if (!rows.has(id)) rows.set(id, list.appendChild(row(id)));
        rows.get(id).firstChild.ariaPressed = applied().includes(id);
      }
    },
  };
}
