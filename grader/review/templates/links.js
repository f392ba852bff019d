// The instructor's page of markers' links.

async function linksPage() {
  let view;
  const load = async () => ({ view } = await ask(() => ({ view: "links" })));
  await load();
  const options = (all, entries) => [make("option", { value: "" }, all), ...entries.map(([value, text]) => make("option", { value }, text))];
  const questions = view.assignments.flatMap(({ name, questions }) =>
    [[name, ""], ...questions.map(({ check }) => [name, check])].map(pair => [JSON.stringify(pair), pair.filter(Boolean).join(": ")]));
  const name = make("input", { name: "name", autocomplete: "off" });
  const section = make("select", { name: "section" }, ...options("Every section", view.sections.map(each => [each, each])));
  const question = make("select", { name: "question" }, ...options("Every question", questions));
  const made = make("p", { id: "made", className: "note" }), list = make("table", { id: "links" });
  const change = (label, request, then = () => {}) => act(label, async () => {
    const reply = await ask(() => request);
    then(reply);
    await load();
    return reply;
  });
  function invite() {
    const [assignment, check] = JSON.parse(question.value || '["", ""]'), marker = name.value.trim();
    change("New link", { invite: { name: marker, section: section.value, assignment, check } }, ({ token }) => {
      const base = start.address ? start.address.replace(/\/*$/, "/") : new URL("..", location.href).href;
      made.replaceChildren(`Send this to ${marker}. It is not shown again.\n`, make("code", {}, `${base}${token}/`));
      name.value = "";
    });
  }
  const line = ([key, share]) => make("tr", {}, make("td", {}, share.name), make("td", {}, share.section || "Every section"),
    make("td", {}, [share.assignment, share.check].filter(Boolean).join(": ") || "Every question"),
    make("td", {}, button("Withdraw", () => change("Withdrawing the link", { withdraw: key }, () => made.replaceChildren()))));
  const labelled = (label, input) => make("label", { className: "field" }, label, input);
  return {
    place: {},
    element: make("div", { className: "narrow" }, make("h1", {}, "Markers"),
      make("p", {}, "Each marker gets a link of their own. Whoever has it can mark its share under that name, until you withdraw it."),
      make("div", { className: "line" }, labelled("Name", name), labelled("Section", section), labelled("Question", question),
        button("Make a link", invite, "", { className: "first" })),
      made, list),
    refresh: () => redraw(list, view.links, () => Object.entries(view.links).map(line)),
  };
}
