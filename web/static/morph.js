// Brings part of a page up to date by changing only what the server changed. Nodes that stay are the same nodes,
// so focus, selections, scroll positions and open folds stay with them.

const served = new WeakMap(); // a node of the page -> the server's latest copy of it

// Call this before anything changes the part.
// What only the answer to a form holds, such as a preview, has `data-kept`, and is left alone.
export function remember(node, copy = node.cloneNode(true)) {
  if (node.hasAttribute?.("data-kept")) return;
  served.set(node, copy);
  node.childNodes.forEach((child, place) => remember(child, copy.childNodes[place]));
}

// `isHeld(node)` keeps a node as it is. Nodes that scripts added are left alone.
export function morph(part, fresh, isHeld) {
  const focused = document.activeElement;
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  update(part, fresh, isHeld);

  // A node that changes places leaves the page for an instant, and loses both.
  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  const selection = getSelection();
  const hasMoved = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
  const fits = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  if (!isCollapsed && hasMoved && fits(anchorNode, anchorOffset) && fits(focusNode, focusOffset)) {
    selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
  }
}

// Two forms are the same one if they send the same button to the same address.
export function purposeOf(form) {
  return `${form.getAttribute("action")} ${form.querySelector("button")?.textContent}`;
}

function update(node, fresh, isHeld) {
  const before = served.get(node);
  if (isHeld(node) || before.isEqualNode(fresh)) return;
  if (node instanceof Element) {
    updateAttributes(node, before, fresh);
    updateChildren(node, fresh, isHeld);
  } else {
    updateText(node, fresh.data);
  }
  served.set(node, fresh);
}

// Only the part that differs is replaced, so that a selection of the rest survives.
function updateText(node, text) {
  const shortest = Math.min(node.length, text.length);
  let head = 0;
  while (head < shortest && node.data[head] === text[head]) head += 1;
  let tail = 0;
  while (head + tail < shortest && node.data.at(-1 - tail) === text.at(-1 - tail)) tail += 1;
  node.replaceData(head, node.length - head - tail, text.slice(head, text.length - tail));
}

function updateAttributes(node, before, fresh) {
  for (const { name } of before.attributes) {
    // The server may open a fold, but only the reader closes one.
    if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (before.getAttribute(name) !== value) node.setAttribute(name, value);
  }
}

function updateChildren(parent, fresh, isHeld) {
  const wanted = [...fresh.childNodes];
  const present = [...parent.childNodes].filter((node) => served.has(node));
  const partners = pairUp(present, wanted);
  const staying = new Set(partners.values());
  for (const node of present) {
    if (!staying.has(node)) node.remove();
  }

  let previous = null;
  for (const copy of wanted) {
    let node = partners.get(copy);
    if (node) {
      update(node, copy, isHeld);
    } else {
      node = document.importNode(copy, true);
      remember(node, copy);
    }
    if (node.parentNode !== parent || (previous && comesBefore(node, previous))) {
      parent.insertBefore(node, previous ? previous.nextSibling : parent.firstChild);
    }
    previous = node;
  }
}

function comesBefore(node, other) {
  return Boolean(node.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING);
}

// Each of the server's nodes with the node that already shows it, by the best likeness that there is.
function pairUp(present, wanted) {
  const partners = new Map();
  const unpaired = new Set(present);
  for (const likeness of [markupOf, identityOf, kindOf]) {
    const candidates = new Map();
    for (const node of unpaired) {
      const key = likeness(served.get(node));
      if (!candidates.has(key)) candidates.set(key, []);
      candidates.get(key).push(node);
    }
    candidates.delete(null);
    for (const copy of wanted.filter((one) => !partners.has(one))) {
      const node = candidates.get(likeness(copy))?.shift();
      if (node) partners.set(copy, node);
      unpaired.delete(node);
    }
  }
  return partners;
}

function markupOf(node) {
  return node.outerHTML ?? node.data;
}

function identityOf(node) {
  if (!(node instanceof Element)) return null;
  const form = node.matches("form") ? node : node.querySelector("form");
  const link = node.matches("a") ? node : node.querySelector("a");
  const name =
    node.getAttribute("id") ??
    node.getAttribute("name") ??
    node.getAttribute("aria-label") ??
    node.querySelector(":scope > summary")?.textContent ??
    (form ? purposeOf(form) : link?.getAttribute("href"));
  return name ? `${node.nodeName} ${name}` : null;
}

// A control never turns into another one while it may have the focus.
function kindOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  if (node.matches("form, a, button, input, select, textarea, tr:has(a)")) return null;
  return `${node.nodeName} ${node.getAttribute("class")}`;
}
