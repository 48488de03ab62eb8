// A slide's draft, in parts: its grid, and its protocol. The server merges each by core or field with what others have typed.
// What it has not confirmed stays in this browser, and is put back after a reload.
const PAUSE = 700; // milliseconds, like the next
const RETRY = 5000;
const KEPT = "This browser keeps what you typed.";

// It kept each input's name and text. Not knowing what they were typed over, we let them fill only blanks.
const fromFirstRelease = ([name, text]) => [coreOf({ name }), "", text];
const coreOf = (cell) => cell.name.slice(cell.name.indexOf(":core:") + ":core:".length);
const nameOf = (cell) => cell.dataset.field ?? coreOf(cell);
const labelOf = (cell) => (cell.dataset.field ? cell.labels[0].textContent : coreOf(cell));
const parts = []; // all are in one form

function onSubmit(event) {
  if (event.defaultPrevented) return;
  const step = event.submitter?.value;
  const saving = parts.map((part) => part.saving()).filter(Boolean);
  if (saving.length) {
    event.preventDefault();
    Promise.all(saving).then((hadNews) => {
      // Nobody sends or discards a colleague's entries before seeing them.
      if (hadNews.includes(true) && ["send", "discard"].includes(step)) document.getElementById("merged").scrollIntoView();
      else setTimeout(() => event.target.requestSubmit(event.submitter));
    });
  } else if (step === "discard" && !confirm("Discard everything that has been typed and not sent?")) {
    event.preventDefault();
  } else {
    for (const part of parts) part.leave(step);
  }
}

export function keepDrafts(form, part, cells, refresh) {
  const key = part.dataset.draft;
  const status = part.querySelector("[data-saved]");
  const seenField = part.querySelector("[data-seen]");
  const typed = () => new Map(cells.map((cell) => [nameOf(cell), cell.value]));
  const seen = () => new Map(Object.entries(JSON.parse(seenField.value)));
  let timer;
  let sending = null;

  // Each unsent core, with the entry that it was typed over.
  function keepUnsent() {
    const saved = seen();
    const unsent = [...typed()].map(([core, text]) => [core, saved.get(core) ?? "", text]);
    const changed = unsent.filter(([, before, text]) => before !== text);
    if (changed.length) localStorage.setItem(key, JSON.stringify(changed));
    else localStorage.removeItem(key);
    return changed.length > 0;
  }

  function tell(notes) {
    const box = document.getElementById("merged");
    for (const note of notes) box.appendChild(document.createElement("p")).textContent = note;
    box.hidden = !box.children.length;
  }

  // Whether there was news of a colleague's entries.
  async function send() {
    const sent = typed();
    const body = new URLSearchParams([...cells, seenField, form.elements.csrf_token].map((one) => [one.name, one.value]));
    const options = { method: "POST", body, headers: { Accept: "application/json" }, redirect: "manual" };
    const response = await fetch(key, options).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (response?.ok && answer) {
      takeIn(answer, sent);
      return answer.notes.length > 0;
    } else if (response?.type === "opaqueredirect" || response?.status === 400) {
      status.textContent = `Not saved: your session has ended. Reload the page and sign in. ${KEPT}`;
    } else if (answer && response.status < 500) {
      status.textContent = `Not saved. ${answer.message} ${KEPT}`;
    } else {
      status.textContent = `Not saved: the server cannot be reached. ${KEPT} It will try again.`;
      sendSoon(RETRY);
    }
    return false;
  }

  function takeIn({ entries, notes }, sent) {
    for (const cell of cells) {
      const core = nameOf(cell);
      if (cell.value === sent.get(core) && cell.value !== entries[core]) cell.value = entries[core];
    }
    seenField.value = JSON.stringify(entries);
    status.textContent = keepUnsent() ? "" : "Draft saved.";
    document.getElementById("discard")?.removeAttribute("hidden");
    tell(notes);
    refresh();
  }

  // One at a time, since each must say what the one before it saved.
  function sendSoon(delay) {
    clearTimeout(timer);
    if (delay || sending) timer = setTimeout(() => sendSoon(0), delay || PAUSE);
    else sending = send().finally(() => (sending = null));
  }

  // An old copy never goes over an entry that was saved after it.
  function restore() {
    const outdated = [];
    for (const kept of JSON.parse(localStorage.getItem(key)) ?? []) {
      const [core, before, text] = kept.length === 3 ? kept : fromFirstRelease(kept);
      const cell = cells.find((one) => nameOf(one) === core);
      if (cell?.value === before) cell.value = text;
      else if (cell && cell.value !== text && (text || before)) outdated.push(`${labelOf(cell)} “${text}”`);
    }
    if (outdated.length) tell([`These have changed since you typed them here, and show the newer entry. You had: ${outdated.join(", ")}.`]);
  }

  // The form takes along all that was typed.
  function leave(step) {
    clearTimeout(timer);
    if (step === "discard") localStorage.removeItem(key);
  }

  parts.push({ saving: () => sending, leave });
  form.addEventListener("submit", onSubmit); // once, however many parts ask
  window.addEventListener("online", () => localStorage.getItem(key) && sendSoon(0));
  if (!("posted" in part.dataset)) {
    restore();
    if (keepUnsent()) sendSoon(0);
  }
  return (delay = PAUSE) => {
    keepUnsent();
    sendSoon(delay);
  };
}
