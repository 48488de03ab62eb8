// A grid's draft. The server merges it by core with what others have typed.
// What it has not confirmed stays in this browser, and is put back after a reload.
const PAUSE = 700; // milliseconds, like the next
const RETRY = 5000;
const KEPT = "This browser keeps what you typed.";

// It kept each input's name and text. Not knowing what they were typed over, we let them fill only blanks.
const fromFirstRelease = ([name, text]) => [coreOf({ name }), "", text];
const coreOf = (cell) => cell.name.slice(cell.name.indexOf(":core:") + ":core:".length);

export function keepDrafts(form, grid, cells, refresh) {
  const key = grid.dataset.draft;
  const status = grid.querySelector("[data-saved]");
  const seenField = grid.querySelector("[data-seen]");
  const typed = () => new Map(cells.map((cell) => [coreOf(cell), cell.value]));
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

  async function send() {
    const sent = typed();
    const body = new URLSearchParams([...cells, seenField, form.elements.csrf_token].map((one) => [one.name, one.value]));
    const options = { method: "POST", body, headers: { Accept: "application/json" }, redirect: "manual" };
    const response = await fetch(key, options).catch(() => null);
    const answer = await response?.json().catch(() => null);
    if (response?.ok && answer) {
      takeIn(answer, sent);
    } else if (response?.type === "opaqueredirect" || response?.status === 400) {
      status.textContent = `Not saved: your session has ended. Reload the page and sign in. ${KEPT}`;
    } else if (answer && response.status < 500) {
      status.textContent = `Not saved. ${answer.message} ${KEPT}`;
    } else {
      status.textContent = `Not saved: the server cannot be reached. ${KEPT} It will try again.`;
      sendSoon(RETRY);
    }
  }

  function takeIn({ entries, notes }, sent) {
    for (const cell of cells) {
      const core = coreOf(cell);
      if (cell.value === sent.get(core) && cell.value !== entries[core]) cell.value = entries[core];
    }
    seenField.value = JSON.stringify(entries);
    status.textContent = keepUnsent() ? "" : "Draft saved.";
    document.getElementById("discard").hidden = false;
    tell(notes);
    refresh();
  }

  // One at a time, since each must say what the one before it saved.
  function sendSoon(delay) {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (sending) return sendSoon(PAUSE);
      sending = send().finally(() => (sending = null));
    }, delay);
  }

  // An old copy never goes over an entry that was saved after it.
  function restore() {
    const outdated = [];
    for (const kept of JSON.parse(localStorage.getItem(key)) ?? []) {
      const [core, before, text] = kept.length === 3 ? kept : fromFirstRelease(kept);
      const cell = cells.find((one) => coreOf(one) === core);
      if (cell?.value === before) cell.value = text;
      else if (cell && cell.value !== text && (text || before)) outdated.push(`${core} “${text}”`);
    }
    if (outdated.length) tell([`These cores have changed since you typed them here, and show the newer entry. You had: ${outdated.join(", ")}.`]);
  }

  form.addEventListener("submit", (event) => {
    if (event.defaultPrevented) return;
    clearTimeout(timer);
    if (sending) {
      event.preventDefault();
      sending.then(() => setTimeout(() => form.requestSubmit(event.submitter)));
    } else if (event.submitter?.id === "discard") {
      if (confirm("Discard everything that has been typed and not sent?")) localStorage.removeItem(key);
      else event.preventDefault();
    }
  });
  window.addEventListener("online", () => localStorage.getItem(key) && sendSoon(0));
  if (!("posted" in grid.dataset)) {
    restore();
    if (keepUnsent()) sendSoon(0);
  }
  return () => {
    keepUnsent();
    sendSoon(PAUSE);
  };
}
