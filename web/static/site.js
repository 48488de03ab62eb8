// While a worker is busy with what this page shows, follow its progress and reload when it is done.
async function followWork() {
  const notice = document.querySelector("[data-working]");
  if (!notice) return;
  try {
    const page = await (await fetch(location.href)).text();
    const latest = new DOMParser().parseFromString(page, "text/html").querySelector("[data-working]");
    if (latest) {
      notice.replaceChildren(...latest.childNodes);
    } else if (typing) {
      notice.textContent = "Done. Reload the page to see the result.";
      return;
    } else {
      if (!leaving) location.reload();
      return;
    }
  } catch {
    // The connection dropped; the next try will tell.
  }
  setTimeout(followWork, 1500);
}

let typing = false;
let leaving = false; // a reload would cancel the link that was just followed
window.addEventListener("beforeunload", () => (leaving = true));
document.addEventListener("input", () => (typing = true));
setTimeout(followWork, 600);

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
