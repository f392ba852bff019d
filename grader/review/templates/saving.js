// Talking to the server, and keeping what is typed until the server has it.

const $ = selector => document.querySelector(selector);
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(child => child || child === 0));
  return element;
}
const button = (label, onclick, key, properties = {}) =>
  make("button", { type: "button", onclick, ...properties }, label, key && " ", key && make("kbd", {}, key));
const address = (...parts) => "#" + parts.map(encodeURIComponent).join("/");

const tab = String(Math.random());
const isInstructor = !start.share.name, hasWholeHandIns = !start.share.check;
const markerName = () => start.share.name || (localStorage.marker ?? "");
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
let news = { known: null, rubric: [] };  // the server's last reply
let page = { place: {} };  // the one on show: { place, refresh, poll, keys }
let queue = Promise.resolve(), saving = 0, hasSaved = false, outage = "", isTypingAstray = false;

// One request at a time, so that edits arrive in order. `build` runs when its turn has come.
function ask(build) {
  const reply = queue.then(async () => {
    const request = { marker: markerName(), tab, known: news.known, ...page.place, ...build() };
    const options = { method: "POST", body: JSON.stringify(request), signal: AbortSignal.timeout(60_000) };
    const response = await fetch("desk", options).catch(() => { throw new Error("grade review does not answer."); });
    if (!response.ok) throw new Error(await response.text());
    const reply = await response.json();
    news = { ...reply, place: request };
    for (const [handIn, mark] of reply.marks) learn(handIn, [mark]);
    return reply;
  });
  queue = reply.catch(() => {});
  return reply;
}

// Marks

const histories = new Map();  // by hand-in: its marks by number
function learn(handIn, marks) {
  if (!histories.has(handIn)) histories.set(handIn, new Map());
  for (const mark of marks) histories.get(handIn).set(mark.number, mark);
}
const historyOf = handIn => [...histories.get(handIn)?.values() ?? []].sort((a, b) => a.number - b.number);
const latest = (handIn, kind, check) => historyOf(handIn).findLast(mark => mark.kind === kind && mark.check === check);
const contentOf = mark => ({ text: String(mark?.value ?? ""), items: mark?.items ?? [] });
const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

const undoable = [], redoable = [];  // each { numbers, words, where }
const ownLatest = new Map();  // a quick second key was pressed before the first one's mark came back
let undone = "";  // what the last undo or redo did, until the next save

// One decision. `edits` gives a list of { hand_ins, kind, check, text or items }, once the saves before it are done.
async function saveMarks(edits, seen, words) {
  let marks;
  const where = location.hash, run = news.run, thing = ({ hand_ins, kind, check = "" }) => [hand_ins[0], kind, check].join();
  const reply = await ask(() => {
    marks = edits().map(edit => ({ ...edit, seen: Math.max(seen, ownLatest.get(thing(edit)) ?? 0), run }));
    return { marks };
  });
  if (!reply.stale && reply.saved.length) {
    for (const edit of marks) ownLatest.set(thing(edit), reply.saved.at(-1));
    undoable.push({ numbers: reply.saved, words: () => words(marks), where });
    redoable.length = 0;
    undone = "";
  }
  return reply;
}

function describe(marks) {
  const [{ hand_ins, kind, check, text, items }] = marks;
  const what = items ? "the rubric" : !text ? `clearing the ${kind}` : kind === "comment" ? `the comment “${text.slice(0, 40)}”` : `${kind} ${text}`;
  const whom = hand_ins.length > 1 ? plural(hand_ins.length, "student") : nameOf(names.get(hand_ins[0]) ?? "one student", hand_ins[0]);
  return `${what}${check ? ` on ${check}` : ""} for ${whom}`;
}

// `edit` gives { text } or { items }, and `handIns` those to mark.
const saveMark = ({ handIns, kind, check = "" }, edit, seen) =>
  saveMarks(() => [{ hand_ins: handIns(), kind, check, ...edit() }], seen, describe);

async function revert(from, to, verb) {
  document.activeElement.blur();
  await settled();
  const last = from.pop();
  if (!last) return;
  await act(verb, async () => {
    const reply = await ask(() => ({ revert: last.numbers }));
    if (reply.stale) throw new Error(`${reply.stale} That stays.`);
    to.push({ ...last, numbers: reply.saved });
    undone = `${verb === "Undo" ? "Undid" : "Redid"} ${last.words()}`;
    return reply;
  });
  if (location.hash !== last.where) location.hash = last.where;
}

const undo = () => revert(undoable, redoable, "Undo"), redo = () => revert(redoable, undoable, "Redo");

// What is not saved

const drafts = JSON.parse(sessionStorage.drafts ?? "{}");  // by field: { text, seen, label, where }
const troubles = new Map();  // saves that failed or were refused
const underWay = new Set();
const settled = () => Promise.all(underWay);

function setDraft(id, draft) {
  if (draft) drafts[id] = draft;
  else delete drafts[id];
  sessionStorage.drafts = JSON.stringify(drafts);
}

// Resolves to whether it was saved. If not, the marker is asked what to do.
function attempt(id, label, send, { retry, discard }) {
  saving++;
  troubles.delete(id);
  const fail = (message, isStale) => !troubles.set(id, { label, message, isStale, retry, discard });
  const done = send()
    .then(reply => reply.stale ? fail(reply.stale, true) : hasSaved = true, error => fail(error.message, false))
    .finally(() => { saving--; underWay.delete(done); refresh(); });
  underWay.add(done);
  showStatus();
  return done;
}

// A save by a key or a button.
function act(label, send, seen = news.known) {
  const retry = isStale => act(label, send, isStale ? news.known : seen);
  return attempt(`${location.hash} ${label}`, label, () => send(seen), { retry });
}

// A field that shows `current()` unless it holds a draft. `save(text, seen)` gets `version()` as it was when typing
// began. Without `save` it only keeps its draft, for a form.
function field(input, { id, label, current = () => "", version = () => news.known, save, onEnter, next }) {
  let sending = null;
  input.ariaLabel = label;
  input.classList.add("live");
  input.refresh = () => {
    const text = drafts[id]?.text ?? current();
    if (input.value !== text) input.value = text;
    input.classList.toggle("unsaved", id in drafts);
  };
  input.discard = () => { setDraft(id, null); input.refresh(); };
  input.oninput = () => {
    const isEmptyForm = !save && !input.value;
    setDraft(id, isEmptyForm ? null : { seen: version(), label, where: location.hash, ...drafts[id], text: input.value });
    showStatus();
  };
  input.commit = () => {
    if (!save || !drafts[id]) return Promise.resolve(true);
    if (sending) return sending.then(saved => saved && input.commit());
    const { text, seen } = drafts[id];
    const send = async () => {
      const reply = await save(text, seen);
      if (!reply.stale) setDraft(id, drafts[id] && drafts[id].text !== text ? { ...drafts[id], seen: version() } : null);
      return reply;
    };
    const retry = isStale => {
      if (isStale && drafts[id]) drafts[id].seen = version();
      input.commit();
    };
    return sending = attempt(id, label, send, { retry, discard: input.discard }).finally(() => sending = null);
  };
  // A refused draft is sent again only on purpose: redrawing the question under the pointer would swallow the click.
  // Nor is one sent on the way to the box that says for whom it is.
  input.onblur = event => troubles.has(id) || event.relatedTarget?.matches(".whom") || input.commit();
  input.onchange = () => input.matches("select") && input.commit();
  input.onkeydown = async event => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    if (next) return next.focus();  // at once, or the next keys would still come here
    if (!event.repeat && await input.commit()) onEnter?.();
  };
  input.refresh();
  return input;
}

function markField(input, label, target, then = {}) {
  const { handIn, kind, check = "" } = target;
  return make("label", { className: "field" }, label, field(input, {
    id: [handIn, kind, check].join(), label, ...then,
    current: () => contentOf(latest(handIn, kind, check)).text,
    save: (text, seen) => saveMark({ handIns: () => [handIn], ...target }, () => ({ text }), seen),
  }));
}

// Draws `element` again only if `facts` changed, so that a poll takes away no focus, selection or click.
function redraw(element, facts, children) {
  const drawn = JSON.stringify(facts);
  if (element.drawn !== drawn) element.replaceChildren(...children().filter(Boolean));
  element.drawn = drawn;
}

function showStatus() {
  const draft = Object.values(drafts)[0];
  const [tone, text] = troubles.size ? ["bad", "Not saved"] : saving ? ["soft", "Saving…"]
    : draft ? ["wait", `Not saved yet: ${draft.label}`] : ["good", undone || (hasSaved ? "Saved" : "")];
  $("#saved").className = tone;
  const isElsewhere = tone === "wait" && draft.where !== location.hash;
  redraw($("#saved"), [text, isElsewhere], () => [isElsewhere ? make("a", { href: draft.where || "#" }, text) : text]);
  $("#undo").disabled = !undoable.length;

  $("#redo").hidden = !redoable.length;
  const working = news.doing ? `${news.doing}…` : "", toGrade = news.ungraded ? `${plural(news.ungraded, "hand-in")} still to be graded.` : "";
  $("#activity").textContent = isTypingAstray ? "You are typing outside a field, so keys do nothing. Press Esc, or click." : `${working} ${toGrade}`.trim();
  const warning = outage || (news.fault && `Marks are saved, but grades.csv and the pages are behind: ${news.fault}`)
    || (news.not_regraded && `The class was not graded again: ${news.not_regraded}`);
  redraw($("#troubles"), [warning, [...troubles]], () => [
    warning && make("p", { className: "line" }, warning),
    ...[...troubles].map(([id, { label, message, isStale }]) => {
      const choose = then => () => {
        const trouble = troubles.get(id);
        troubles.delete(id);
        then(trouble);
        refresh();
      };
      return make("p", { className: "line" }, make("span", {}, make("b", {}, `${label}: not saved. `), message),
        button(isStale ? "Use mine" : "Try again", choose(trouble => trouble.retry(isStale))),
        button(isStale ? "Keep theirs" : "Discard", choose(trouble => { hasSaved = false; trouble.discard?.(); })));
    })]);
}

function refresh() {
  page.refresh?.();
  for (const input of document.querySelectorAll(".live")) input.refresh();
  showStatus();
}

// Shared parts of pages

const names = new Map();  // by hand-in, of those that this tab has shown
const nameOf = (name, handIn) => $("#hide").checked ? `Hand-in ${handIn}` : name;

// In a shadow root, so that a student's ids and classes cannot stand in for the page's own.
function cells(html, kind = "") {
  const host = make("div", { className: `cells ${kind}` });
  host.attachShadow({ mode: "open" }).innerHTML = html;
  host.shadowRoot.prepend($("#cell-styles").content.cloneNode(true));
  for (const link of host.shadowRoot.querySelectorAll("a")) link.target = "_blank";
  return host;
}

function showHistory(element, marks) {
  element.hidden = !marks.length;
  const line = ({ time, marker, kind, check, value, comment }) =>
    make("li", {}, `${time.slice(0, 16).replace("T", " ")}, ${marker}: ${check} ${kind} ${value ?? "cleared"} ${comment}`);
  redraw(element, marks, () => [make("summary", {}, "Earlier marks"), make("ul", {}, ...marks.map(line))]);
}
