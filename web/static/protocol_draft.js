// Keeps a protocol's fields in the slide's draft.
import { keepDrafts } from "./drafts.js";

for (const part of document.querySelectorAll("[data-protocol]")) {
  const fields = [...part.querySelectorAll("[data-field]")];
  const saveDraft = keepDrafts(part.closest("form"), part, fields, () => {});
  part.addEventListener("input", () => saveDraft());
  part.addEventListener("change", () => saveDraft(0)); // the person may be on their way to another page
}
