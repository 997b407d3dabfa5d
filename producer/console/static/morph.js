// Makes a part of the page like a fresh copy of it, and touches only what differs.
// So the scroll positions, the focus, the selected text and what was typed or ticked all stay.

const idOf = (node) => node.getAttribute?.("id") ?? null;

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!(old.isEqualNode(fresh) || old.matches("textarea, [data-fixed]"))) {
    morphAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

function morphAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // These two are the reader's to change.
    if (name === "open" || name === "checked" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// A child with an id stands only for the one with that id. Others are paired in their order, by their kind.
function morphChildren(old, fresh) {
  const kindOf = (child) => idOf(child) ?? child.nodeName;
  const spare = new Map([...old.childNodes].map((child) => [kindOf(child), []]));
  for (const child of old.childNodes) spare.get(kindOf(child)).push(child);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(kindOf(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();

  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
    if (kept) morph(kept, child);
  }
}
