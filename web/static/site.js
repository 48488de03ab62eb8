// <button data-copy="ID"> copies that field's text.
document.addEventListener("click", async ({ target }) => {
  const field = document.getElementById(target.dataset?.copy);
  if (!field) return;
  field.select();
  await navigator.clipboard?.writeText(field.value);
  target.textContent = navigator.clipboard ? "Copied" : "Selected";
});

// <input type="checkbox" data-all="NAME"> ticks or clears every box of that name.
document.addEventListener("change", ({ target }) => {
  for (const box of document.getElementsByName(target.dataset.all)) box.checked = target.checked;
});

// The browser cannot go Back to the answer of a POST. On leaving one, its place in the history becomes the page's own address.
function keepBackWorking() {
  if ("posted" in document.body.dataset) history.replaceState(null, "", location.href);
}
document.addEventListener("submit", keepBackWorking);
document.addEventListener("click", ({ target }) => target.closest("a[href]") && keepBackWorking());

// The server acts once on a double click, but the browser would drop its first answer, and any new cookie with it.
const HOLD = 5000; // milliseconds, after which a form that got no new page can be sent again
const onTheirWay = new WeakSet();
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (onTheirWay.has(form)) return event.preventDefault();
  onTheirWay.add(form);
  setTimeout(() => onTheirWay.delete(form), HOLD);
});
