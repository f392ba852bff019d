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

onkeydown = event => {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || $("#naming").open) return;
  if (event.key === "Escape") return event.target.blur();
  const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
  const isPressing = event.key === "Enter" && event.composedPath()[0].matches("a, button, summary");
  const action = { u: undo, h: () => $("#hide").click(), ...page.keys }[event.key];
  if (isTyping || isPressing || !action) return;
  event.preventDefault();
  // A key pressed before the next answer shows would mark the last one, or one that nobody has read.
  if (!isMoving && !event.repeat) action();
};
// After a click, Enter goes on. It does not press that button again.
onclick = event => event.detail && event.target.closest("button")?.blur();
onhashchange = route;
onbeforeunload = event => { if (saving || troubles.size || Object.keys(drafts).length) event.preventDefault(); };
onpagehide = () => navigator.sendBeacon("desk", JSON.stringify({ tab }));

$("#undo").onclick = undo;
$("#hide").checked = localStorage.hidesNames === "true";
$("#hide").onchange = () => { localStorage.hidesNames = $("#hide").checked; refresh(); };
$("#marker").onclick = () => $("#naming").showModal();
$("#marker").textContent = localStorage.marker ?? "Your name";
$("#naming form").onsubmit = event => {
  event.preventDefault();
  $("#marker").textContent = localStorage.marker = $("#naming input").value.trim();
  $("#naming").close();
};
if (localStorage.marker) $("#naming input").value = localStorage.marker;
else $("#naming").showModal();
route();
poll();
