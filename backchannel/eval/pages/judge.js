const sections = [...document.querySelectorAll("[data-item]")];
const items = sections.map((section) => section.dataset.item);
const controls = [...document.querySelectorAll("[data-key]")];
const [nameField, save, nextJudge, progress, offers] =
  ["judge", "save", "next-judge", "progress", "offers"].map((id) => document.getElementById(id));
const [begin, saved, recorded, toSkipped, goalSheet] =
  ["begin", "saved", "recorded", "to-skipped", "goal-sheet"].map((id) => document.getElementById(id));
const CHOICES = { left: "you chose dialog 1", right: "you chose dialog 2", tie: "a tie" };
const DOUBLE_TAP_MS = 400;

// A session is what one judge answered in one tab: {id, name, answers: {item: {choice, time}}}. Each is stored
// apart, and read again before every change, so that no tab or judge overwrites another's.
const prefix = `${study}/`;
const unstored = new Map();
const tab = { id: newId(), at: 0 };
let formerName = "";
let lastVote = 0;

function newId() {
  return [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

function ifAllowed(useStorage) {
  try {
    return useStorage();
  } catch {
    return undefined;
  }
}

function allSessions() {
  const keys = ifAllowed(() => Object.keys(localStorage).filter((key) => key.startsWith(prefix))) ?? [];
  const stored = keys.map((key) => JSON.parse(localStorage.getItem(key)));
  return [...stored.filter((session) => !unstored.has(session.id)), ...unstored.values()];
}

function store(session) {
  unstored.set(session.id, session);
  ifAllowed(() => {
    localStorage.setItem(prefix + session.id, JSON.stringify(session));
    unstored.delete(session.id);
  });
}

const plain = (name) => name.normalize("NFKC").trim().toLowerCase();
const count = (answers) => Object.keys(answers).length;
const current = () => allSessions().find((session) => session.id === tab.id) ?? { id: tab.id, name: "", answers: {} };
const sessionsNamed = (name) => allSessions().filter((session) => plain(session.name) === plain(name));

function ownSessions() {
  const session = current();
  return (session.name ? sessionsNamed(session.name) : [session]).filter((own) => count(own.answers));
}

function ownAnswers() {
  const answers = ownSessions().flatMap((session) => Object.entries(session.answers));
  return Object.fromEntries(answers.sort(([, first], [, second]) => first.time - second.time));
}

function goToFirstUnanswered() {
  const answers = ownAnswers();
  tab.at = Math.max(items.findIndex((item) => !answers[item]), 0);
}

function switchTo(id) {
  tab.id = id;
  nameField.value = current().name;
  recorded.textContent = "";
  saved.textContent = "";
  goToFirstUnanswered();
}

// The unanswered pairs before the furthest that was seen or answered.
function skippedPlaces() {
  const answers = ownAnswers();
  const furthest = Math.max(tab.at, items.findLastIndex((item) => answers[item]));
  return [...items.keys()].filter((place) => place < furthest && place !== tab.at && !answers[items[place]]);
}

function takeName() {
  const name = nameField.value.trim();
  const session = current();
  if (!session.name || plain(session.name) === plain(name)) {
    store({ ...session, name });
    if (!session.name && name && !count(session.answers)) goToFirstUnanswered();
  } else {
    // Another name is another judge, unless they say otherwise.
    if (ownSessions().length) formerName = session.name;
    const id = newId();
    store({ id, name, answers: {} });
    switchTo(id);
  }
}

function vote(choice) {
  const item = items[tab.at];
  const session = current();
  const time = Math.max(Date.now(), (ownAnswers()[item]?.time ?? 0) + 1); // even if the clock was set back
  store({ ...session, answers: { ...session.answers, [item]: { choice, time } } });
  formerName = "";
  recorded.textContent = `Recorded for goal ${tab.at + 1}: ${CHOICES[choice]}.`;
  saved.textContent = "";
}

function download() {
  if (!ownSessions().length) {
    saved.textContent = "There is nothing to save yet.";
    return;
  }
  const sessions = ownSessions().map((session) => session.id);
  const judge = current().name || `unnamed-${tab.id}`;
  const answers = ownAnswers();
  const rows = items.filter((item) => answers[item]).map((item) => ({ item, judge, ...answers[item], sessions }));
  const label = current().name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(rows.map((row) => `${JSON.stringify(row)}\n`), { type: "application/x-ndjson" }));
  link.download = `answers-${[...label].slice(0, 40).join("") || "unnamed"}-${tab.id.slice(0, 6)}.jsonl`;
  link.click();
  saved.textContent = `Saved ${rows.length} of ${items.length} answers among your downloads, as ${link.download}. `
    + "Send that file to whoever asked you to judge. If you judge more, save again and send the newer file.";
}

// A button never keeps the focus, or Space would press it again. The second click of a double click does nothing.
function onPress(button, act) {
  button.addEventListener("mousedown", (event) => event.preventDefault());
  button.addEventListener("click", (event) => {
    const seen = tab.at;
    document.activeElement.blur(); // a name that was being typed takes effect, and may bring up another pair
    if (event.detail > 1 || (button.dataset.choice && tab.at !== seen)) return;
    act(event);
    show();
    if (tab.at !== seen && button !== nextJudge) sections[tab.at].scrollIntoView();
  });
}

function offer(text, act) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  onPress(button, act);
  offers.append(button);
}

function offerEarlierAnswers() {
  const name = current().name;
  if (formerName && name) {
    offer(`I am ${formerName}, and only corrected my name`, () => {
      for (const session of sessionsNamed(formerName)) store({ ...session, name });
      formerName = "";
      goToFirstUnanswered();
    });
  }
  for (const session of sessionsNamed("").filter((unnamed) => count(unnamed.answers))) {
    const latest = new Date(Math.max(...Object.values(session.answers).map((answer) => answer.time)));
    offer(`The ${count(session.answers)} unnamed answers of ${latest.toLocaleString()} are mine`, () => {
      store({ ...session, name: current().name });
      switchTo(session.id);
    });
  }
}

function show() {
  ifAllowed(() => sessionStorage.setItem(study, JSON.stringify(tab)));
  sections.forEach((section, place) => { section.hidden = place !== tab.at; });
  const answers = ownAnswers();
  for (const control of controls.filter((control) => control.dataset.choice)) {
    control.ariaPressed = control.dataset.choice === answers[items[tab.at]]?.choice;
  }
  const isDone = count(answers) === items.length;
  const skipped = skippedPlaces();
  toSkipped.hidden = !skipped.length;
  toSkipped.textContent = `${skipped.length} skipped: go to goal ${skipped[0] + 1}`;
  goalSheet.replaceChildren(sections[tab.at].querySelector(".goal").cloneNode(true));
  const warning = unstored.size ? " This browser keeps no progress, so save before you leave." : "";
  progress.textContent = `${count(answers)} of ${items.length} judged.${isDone && !saved.textContent ? " Please save." : ""}${warning}`;
  save.classList.toggle("ready", isDone);
  offers.replaceChildren();
  if (!count(answers)) offerEarlierAnswers();
}

for (const control of controls) {
  onPress(control, (event) => {
    if (control.dataset.choice) {
      if (event.pointerType === "touch" && event.timeStamp - lastVote < DOUBLE_TAP_MS) return;
      lastVote = event.timeStamp;
      vote(control.dataset.choice);
    }
    if (control.dataset.choice && count(ownAnswers()) === items.length) {
      scrollTo(0, 0); // to the button that saves
    } else if (control.dataset.choice && tab.at === items.length - 1) {
      goToFirstUnanswered();
    } else {
      tab.at = Math.min(Math.max(tab.at + Number(control.dataset.move ?? 1), 0), items.length - 1);
    }
  });
}
onPress(begin, () => sections[tab.at].scrollIntoView());
onPress(toSkipped, () => { tab.at = skippedPlaces()[0] ?? tab.at; });
onPress(save, download);
onPress(nextJudge, () => {
  formerName = "";
  switchTo(newId());
  nameField.focus();
});
addEventListener("keydown", (event) => {
  if (event.target !== nameField && !(event.repeat || event.altKey || event.ctrlKey || event.metaKey)) {
    controls.find((control) => control.dataset.key === event.key)?.click();
  }
});
nameField.addEventListener("change", () => { takeName(); show(); });
nameField.addEventListener("keydown", (event) => { if (event.key === "Enter" && !event.isComposing) begin.click(); });
addEventListener("storage", () => {
  if (document.activeElement !== nameField) nameField.value = current().name;
  show();
});
addEventListener("beforeunload", (event) => {
  nameField.blur();
  if ([...unstored.values()].some((session) => count(session.answers))) event.preventDefault();
});

Object.assign(tab, ifAllowed(() => JSON.parse(sessionStorage.getItem(study))));
nameField.value = current().name;
document.getElementById("about").open = !count(ownAnswers());
show();
