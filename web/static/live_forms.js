// What becomes of forms when the page changes around them.
import { purposeOf } from "./morph.js";

// A click this soon after a change was decided on before it. It sends the older version, and is refused.
const TIME_TO_NOTICE = 2500;
const GONE = "The page has changed, and does not offer this form now. It stays here so that you keep what you entered.";

const touched = new WeakSet();
const rescued = new Map(); // a touched form that the server no longer shows -> the box that holds it
const noticed = new Map(); // a form's purpose -> the version that the reader has had time to see
const latest = new Map(); // a form's purpose -> the version that the server last gave

// A touched form stays exactly as it is, with its version and its request key.
export function isTouched(node) {
  return touched.has(node);
}

export function watchForms(part) {
  for (const kind of ["input", "submit"]) {
    part.addEventListener(kind, ({ target }) => target.closest("form") && touched.add(target.closest("form")));
  }
  for (const form of part.querySelectorAll("form")) {
    // The answer to a refused form holds what was typed, and a browser may have restored some.
    const wasRefused = "posted" in document.body.dataset && form.method === "post";
    if (wasRefused || [...form.elements].some(isEdited)) touched.add(form);
    noticed.set(purposeOf(form), versionField(form)?.value);
    latest.set(purposeOf(form), versionField(form)?.value);
  }
}

// Runs `change`, and returns the forms that now rest on other facts.
export function keepingForms(part, fresh, change) {
  const focused = document.activeElement;
  const begun = [...part.querySelectorAll("form")].filter(isTouched);
  const homes = new Map(begun.map((form) => [form, placesAround(form)]));
  change();
  for (const form of begun) rehouse(form, part, homes.get(form));
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });

  // Signing in again, in another tab, changes this token.
  const token = fresh.ownerDocument.querySelector("[name=csrf_token]").value;
  for (const field of document.getElementsByName("csrf_token")) field.value = token;
  return followVersions(part, fresh);
}

function isEdited(field) {
  if (field.matches("[type=checkbox], [type=radio]")) return field.checked !== field.defaultChecked;
  return field.matches("input, textarea") && field.value !== field.defaultValue;
}

function versionField(form) {
  return form.querySelector("[name=version_shown]");
}

// Nearest first: each ancestor, with what came before the form in it.
function placesAround(node) {
  const places = [];
  for (let inner = node; inner.parentElement; inner = inner.parentElement) {
    places.push({ parent: inner.parentElement, after: inner.previousElementSibling });
  }
  return places;
}

function rehouse(form, part, places) {
  if (form.isConnected && !rescued.has(form)) return;
  const twin = formLike(form, part, (other) => !isTouched(other));
  if (twin) {
    // The server offers it again, as after a refit.
    twin.replaceWith(form);
    form.closest("details")?.setAttribute("open", "");
    rescued.get(form)?.remove();
    rescued.delete(form);
  } else if (!form.isConnected && form.querySelector("textarea, select, input:not([type=hidden])")) {
    const { parent, after } = places.find((place) => place.parent.isConnected);
    const box = rescued.get(form) ?? boxFor(form);
    parent.insertBefore(box, after?.parentElement === parent ? after.nextSibling : parent.firstChild);
  }
}

function boxFor(form) {
  const box = document.createElement("div");
  const note = Object.assign(document.createElement("p"), { className: "callout warning", textContent: GONE });
  box.append(note, form);
  rescued.set(form, box);
  return box;
}

function formLike(form, part, isWanted = () => true) {
  return [...part.querySelectorAll("form")].find((other) => purposeOf(other) === purposeOf(form) && isWanted(other));
}

function followVersions(part, fresh) {
  const changed = [];
  for (const form of part.querySelectorAll("form")) {
    const purpose = purposeOf(form);
    const offered = formLike(form, fresh);
    const version = offered && versionField(offered)?.value;
    if (!version || !versionField(form)) continue;
    if (!noticed.has(purpose)) noticed.set(purpose, version);
    if (latest.has(purpose) && latest.get(purpose) !== version) {
      changed.push(form);
      setTimeout(() => adopt(part, form, version), TIME_TO_NOTICE);
    }
    latest.set(purpose, version);
    if (!isTouched(form)) versionField(form).value = noticed.get(purpose);
  }
  return changed;
}

function adopt(part, form, version) {
  noticed.set(purposeOf(form), version);
  const shown = formLike(form, part, (other) => !isTouched(other));
  if (shown) versionField(shown).value = version;
}
