// Moving between pages, keys, and keeping the page current.

const POLL = 2000;  // milliseconds
let moves = 0, isMoving = false;

function showOutage(error) {
  outage = error.message;
  showStatus();
}

// `load` gives the next page, or null to stay.
async function navigate(load, { isNew = true } = {}) {
  const move = ++moves;
  isMoving = true;
  document.activeElement.blur();
  try {
    const next = await load();
    if (!next || move !== moves) return;
    page = next;
    outage = "";
    const here = page.address ?? (page.place.check ? address("question", page.place.assignment, page.place.check) : location.hash);
    if (here !== location.hash) history[isNew ? "pushState" : "replaceState"](null, "", here);
    $("main").replaceChildren(page.element);
    scrollTo(0, 0);
    refresh();
    page.shown?.();
  } catch (error) {
    showOutage(error);
  } finally {
    if (move === moves) isMoving = false;
  }
}

function route() {
  const [kind, ...parts] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const load = {
    "question": () => questionPage(parts[0], parts[1], Number(parts[2] ?? 0)),
    "cause": () => causePage({ kind: parts[0], subject: parts[1] ?? "" }, Number(parts[2] ?? 0)),
    "mistake": () => mistakePage(parts[0], parts[1], parts[2], Number(parts[3] ?? 0)),
    "markers": linksPage,
    "hand-in": () => handInPage(Number(parts[0])),
  }[kind];
  navigate(load ?? overviewPage, { isNew: false });
}

async function poll() {
  if (!isMoving && page.element) try {
    await ask(() => ({}));
    await page.poll?.();
    outage = "";
    if (!isMoving) refresh();
  } catch (error) {
    showOutage(error);
  }
  setTimeout(poll, POLL);
}

function typeAstray(isAstray) {
  isTypingAstray = isAstray;
  showStatus();
}

// A letter that is no command shows that someone is typing. Then no key is a command until they stop.
onkeydown = event => {
  if (event.isComposing || event.altKey || $("#naming").open) return;
  if (event.key === "Escape") return typeAstray(false), event.target.blur();
  if (event.target.matches("input:not([type=checkbox]), select, textarea")) return;
  if (event.ctrlKey || event.metaKey) {
    const action = { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
    if (action) event.preventDefault();
    return event.repeat || action?.();
  }
  const isPressing = ["Enter", " "].includes(event.key) && event.composedPath()[0].matches("a, button, summary, input");
  const action = page.keys?.[event.key];
  if (isPressing) return;
  if (!action && /^[^ ]$/u.test(event.key)) typeAstray(true);
  if (action || (isTypingAstray && event.key === " ")) event.preventDefault();
  // A key pressed before the next answer shows would mark the last one, or one that nobody has read.
  if (!isMoving && !event.repeat && !isTypingAstray) action?.();
};
onpointerup = () => isTypingAstray && setTimeout(typeAstray, 0, false);
// After a click, Enter goes on. It does not press that button again.
onclick = event => event.detail && event.target.closest("button, [type=checkbox]")?.blur();
onhashchange = route;
onbeforeunload = event => { if (saving || troubles.size || Object.keys(drafts).length) event.preventDefault(); };
onpagehide = () => navigator.sendBeacon("desk", JSON.stringify({ tab }));

$("#undo").onclick = undo;
$("#redo").onclick = redo;
$("#hide").checked = start.hidesNames;
$("#hide").onchange = () => {
  refresh();
  ask(() => ({ hides_names: $("#hide").checked })).catch(showOutage);
};
Object.assign($("#marker"), { onclick: () => $("#naming").showModal(), textContent: markerName() || "Your name", disabled: !isInstructor });
$("#naming form").onsubmit = event => {
  event.preventDefault();
  $("#marker").textContent = localStorage.marker = $("#naming input").value.trim();
  $("#naming").close();
};
if (markerName()) $("#naming input").value = markerName();
else $("#naming").showModal();
route();
poll();
