// The entry grid: keys and pasting. Reading what was typed is the server's job.
import { keepDrafts } from "./drafts.js";

const form = document.getElementById("entry");
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
// What can follow a quick U as an entry of its own: "neg", "no tumour", "n/a", "N 0%". Not "nsat" or "ninterpretable".
const BEGINS_WITH_N = /^n(e|eg.*|o.*|a|d|r|[^a-z].*)?$/i;
const inputs = [...form.querySelectorAll("input[data-row]")];
const LONGEST_IN_FULL_TYPE = 8; // characters

function setUp(grid) {
  const cells = [...grid.querySelectorAll("input[data-row]")];
  const at = (row, column) => cells.find((one) => +one.dataset.row === row && +one.dataset.column === column);
  const offset = (cell, down, across) => at(+cell.dataset.row + down, +cell.dataset.column + across);
  const following = (cell) => cells[cells.indexOf(cell) + 1];
  const isSelected = (cell) => cell.selectionStart === 0 && cell.selectionEnd === cell.value.length;
  const saveDraft = grid.dataset.draft ? keepDrafts(form, grid, cells, () => (count(), fit())) : () => {};
  const isQuick = (key) => key.length === 1 && grid.dataset.keys.includes(key.toUpperCase());
  let begun = null; // the core that a quick key began, while the cursor stays in it: { cell, replaced, after }
  const holdsQuickKey = (cell) => begun?.cell === cell && cell.value.length === 1;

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

  // The cursor stays in the core, since "P" may be the start of "pos" or "P90". Only the person's next key
  // moves it, never a timer, so Enter and the arrows always go one step from the core that is shown.
  function begin(cell, key, after) {
    cell.focus();
    begun = { cell, replaced: cell.value, after };
    cell.value = key.toUpperCase();
    cell.setSelectionRange(1, 1);
    changed();
  }

  // "unsat" begins with two quick keys. Once it shows itself to be one word, it goes back to one core.
  function rejoinWord() {
    const { cell, replaced, after } = begun ?? {};
    if (after?.value !== "U" || !cell.value.startsWith("N") || BEGINS_WITH_N.test(cell.value)) return;
    after.value += `n${cell.value.slice(1)}`;
    cell.value = replaced;
    after.focus();
    after.setSelectionRange(after.value.length, after.value.length);
  }

  function onKey(event) {
    const { key, target: cell } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !cells.includes(cell)) return;
    const place = inputs.indexOf(cell);
    if (isQuick(key) && event.repeat) {
      // A key that is held down fills one core.
    } else if (isQuick(key) && isSelected(cell)) {
      begin(cell, key);
    } else if (isQuick(key) && holdsQuickKey(cell) && following(cell)) {
      begin(following(cell), key, cell); // never on another marker's slide
    } else if (holdsQuickKey(cell) && cell.value === "U" && /^[\d<>]$/.test(key) && following(cell)) {
      return following(cell).focus(); // an uninterpretable core has no amount, so the key is typed there
    } else if (key === "Enter") {
      (event.shiftKey ? inputs[place - 1] : (inputs[place + 1] ?? document.getElementById("review")))?.focus();
    } else if (key === "Backspace" && !cell.value) {
      cells[cells.indexOf(cell) - 1]?.focus();
    } else if (STEPS[key] && (STEPS[key][0] || isSelected(cell) || holdsQuickKey(cell))) {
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
    const first = (holdsQuickKey(event.target) && following(event.target)) || event.target;
    const places = placesFor(first, block);
    begun = null;
    if (places) {
      for (const [place, value] of places) place.value = value.trim();
      changed();
      fit();
    } else {
      form.elements.pasted.value = text;
      form.requestSubmit(document.getElementById("read-file"));
    }
  }

  grid.addEventListener("keydown", onKey);
  grid.addEventListener("input", rejoinWord);
  grid.addEventListener("pointerdown", () => (begun = null));
  grid.addEventListener("focusin", (event) => begun?.cell === event.target || (begun = null));
  grid.addEventListener("paste", onPaste);
  grid.addEventListener("input", changed);
  for (const cell of cells) cell.addEventListener("focus", () => cell.select());
  grid.addEventListener("change", fit);
  count();
  fit();
}

document.querySelectorAll(".grid").forEach(setUp);
if (!document.getElementById("from-file").open) {
  (form.querySelector("[aria-invalid]") ?? inputs.find((cell) => !cell.value) ?? inputs[0])?.focus({ preventScroll: true });
}
