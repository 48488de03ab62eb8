// A browser forgets the chosen file when a page comes back with a question about it, and the server keeps
// nothing that it has not checked. So send the form from here, and put the file back into the new page.
document.addEventListener("submit", async (event) => {
  const form = event.target;
  const file = form.querySelector("input[type=file]");
  if (!file) return;
  event.preventDefault();
  form.querySelector("button").disabled = true;
  try {
    const response = await fetch(location.href, {
      method: "POST",
      body: new FormData(form),
      headers: { Accept: "application/json" },
    });
    if (response.status === 201) {
      location.assign(response.headers.get("Location"));
      return;
    }
    if (response.redirected) {
      location.assign(response.url); // to sign in again
      return;
    }
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const main = page.querySelector("main");
    const asked = main.querySelector("select");
    // After a refusal the file will be edited, and a browser cannot send a file that has changed.
    if (asked) main.querySelector("input[type=file]").files = file.files;
    main.querySelector("[data-attach-again]")?.remove();
    document.querySelector("main").replaceWith(main);
    asked?.focus();
  } catch {
    form.submit(); // the browser can then say what went wrong
  }
});
