// The entry grid: keys, pasting, and drafts. Reading what was typed is the server's job.
const form = document.getElementById("entry");
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const LONGEST_IN_FULL_TYPE = 8; // characters

function setUp(grid) {
  const cells = [...grid.querySelectorAll("input[data-row]")];
  const at = (row, column) => cells.find((one) => +one.dataset.row === row && +one.dataset.column === column);
  const offset = (cell, down, across) => at(+cell.dataset.row + down, +cell.dataset.column + across);
  const following = (cell) => cells[cells.indexOf(cell) + 1] ?? document.getElementById("review");
  const isSelected = (cell) => cell.selectionStart === 0 && cell.selectionEnd === cell.value.length;
  const saveDraft = grid.dataset.draft ? keepDrafts(grid, cells) : () => {};
  const isQuick = (key) => key.length === 1 && grid.dataset.keys.includes(key.toUpperCase());
  let justFilled = []; // the cores filled by the quick keys typed last, newest first

  function count() {
    const filled = cells.filter((cell) => cell.value.trim()).length;
    grid.querySelector("[data-count]").textContent = `${filled} of ${cells.length} cores entered.`;
  }

  // An uploaded entry can be as long as "positive; 50.0%". It gets small type, and then wider cores.
  function fit() {
    grid.style.removeProperty("--widest");
    for (const cell of cells) cell.classList.toggle("long", cell.value.length > LONGEST_IN_FULL_TYPE);
    const clipped = cells.filter((cell) => cell.scrollWidth > cell.clientWidth);
    const widest = Math.max(0, ...clipped.map((cell) => cell.scrollWidth));
    grid.style.setProperty("--widest", `${widest}px`);
  }

  function changed() {
    count();
    saveDraft();
  }

  function move(cell, [down, across]) {
    for (let step = 1; step <= cells.length; step++) {
      const next = offset(cell, down * step, across * step);
      if (next) return next.focus();
    }
  }

  // After a quick key, habit may add Enter or the rest of the word ("pos"). Neither belongs to the next core.
  function finishesPrevious([previous, earlier], key) {
    if (key === "Enter") return true;
    if (!/^[a-z ]$/i.test(key) || isQuick(key)) return false;
    // "unsat" and "uninterpretable" begin with two quick keys, where "neg" and "no" begin with one.
    const word = earlier?.value === "U" && previous.value === "N" && /[is]/i.test(key) ? earlier : previous;
    word.value += word === earlier ? `n${key}` : key;
    if (word === earlier) previous.value = previous.dataset.replaced;
    word.focus();
    word.setSelectionRange(word.value.length, word.value.length);
    changed();
    return true;
  }

  function onKey(event) {
    const { key, target: cell } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Shift") return;
    const run = justFilled.length && following(justFilled[0]) === cell ? justFilled : [];
    justFilled = [];
    if (run.length && finishesPrevious(run, key)) return event.preventDefault();
    if (!cells.includes(cell)) return;
    if (isQuick(key) && isSelected(cell)) {
      cell.dataset.replaced = cell.value;
      cell.value = key.toUpperCase();
      justFilled = [cell, ...run];
      following(cell).focus();
      changed();
    } else if (key === "Enter") {
      (event.shiftKey ? cells[cells.indexOf(cell) - 1] : following(cell))?.focus();
    } else if (key === "Backspace" && !cell.value) {
      cells[cells.indexOf(cell) - 1]?.focus();
    } else if (STEPS[key] && (STEPS[key][0] || isSelected(cell))) {
      move(cell, STEPS[key]);
    } else {
      return;
    }
    event.preventDefault();
  }

  // A block that fits goes in place, and one value per core goes in the order of the labels.
  function placesFor(cell, block) {
    const spread = block.flatMap((row, down) => row.map((text, across) => [offset(cell, down, across), text]));
    if (spread.every(([place, text]) => place || !text.trim())) return spread.filter(([place]) => place);
    const isList = block.length === 1 || block.every((row) => row.length === 1);
    return isList && spread.length === cells.length ? cells.map((place, n) => [place, spread[n][1]]) : null;
  }

  function onPaste(event) {
    const text = event.clipboardData.getData("text");
    const block = text.replace(/\r?\n$/, "").split(/\r?\n/).map((row) => row.split("\t"));
    if (block.flat().length === 1) return;
    event.preventDefault();
    const places = placesFor(event.target, block);
    if (places) {
      for (const [place, value] of places) place.value = value.trim();
      changed();
      fit();
    } else {
      form.elements.pasted.value = text;
      form.requestSubmit(document.getElementById("read-file"));
    }
  }

  form.addEventListener("keydown", (event) => event.defaultPrevented || onKey(event));
  grid.addEventListener("paste", onPaste);
  grid.addEventListener("input", changed);
  for (const cell of cells) cell.addEventListener("focus", () => cell.select());
  grid.addEventListener("change", fit);
  count();
  fit();
}

// What the server has not confirmed stays in this browser, and is put back after a reload.
function keepDrafts(grid, cells) {
  const key = `${grid.dataset.draft}#${grid.dataset.version}`;
  const status = grid.querySelector("[data-saved]");
  const typed = () => JSON.stringify(cells.map((cell) => [cell.name, cell.value]));
  let timer;

  async function send() {
    const sent = typed();
    const body = new URLSearchParams([...JSON.parse(sent), ["csrf_token", form.elements.csrf_token.value]]);
    const response = await fetch(grid.dataset.draft, { method: "POST", body }).catch(() => null);
    if (response?.status === 204) {
      if (localStorage.getItem(key) === sent) localStorage.removeItem(key);
      status.textContent = "Draft saved.";
    } else {
      status.textContent = "Not saved to the server. This browser keeps your draft, and will try again.";
      sendSoon(5000);
    }
  }

  function sendSoon(delay) {
    clearTimeout(timer);
    timer = setTimeout(send, delay);
  }

  function save() {
    localStorage.setItem(key, typed());
    sendSoon(700);
  }

  const unsent = new Map(JSON.parse(localStorage.getItem(key)));
  if (unsent.size && !("posted" in grid.dataset)) {
    for (const cell of cells) cell.value = unsent.get(cell.name) ?? cell.value;
    sendSoon(0);
  }
  window.addEventListener("online", () => localStorage.getItem(key) && sendSoon(0));
  return save;
}

document.querySelectorAll(".grid").forEach(setUp);
const inputs = [...form.querySelectorAll("input[data-row]")];
if (!document.getElementById("from-file").open) {
  (form.querySelector("[aria-invalid]") ?? inputs.find((cell) => !cell.value) ?? inputs[0])?.focus({ preventScroll: true });
}
