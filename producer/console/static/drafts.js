// What is typed into a form marked data-draft is kept in this tab, until the server says that it has taken it.

// With its key, a message that may already be stored can safely be sent again.
const KEPT = "textarea[name], select[name], input[name]:not([type=hidden], [type=file], [type=checkbox]), [name=idempotency_key]";
const keyOf = (form) => `draft ${document.body.dataset.visitor} ${form.dataset.draft}`;
const recall = (key, otherwise) => JSON.parse(sessionStorage.getItem(key)) ?? otherwise;

// The page's refreshes ask for its address, and so follow this.
function setInAddress(name, value) {
  const address = new URL(location);
  if (value) address.searchParams.set(name, value);
  else address.searchParams.delete(name);
  if (address.href !== location.href) history.replaceState(null, "", address);
}

// While it has text, a reply stays with the message that it was begun for, whatever arrives meanwhile.
function pin(form, seq) {
  if ("replies" in form.dataset) setInAddress("begun", form.body.value && seq);
}

function save(form) {
  const values = Object.fromEntries([...form.querySelectorAll(KEPT)].map((field) => [field.name, field.value]));
  pin(form, (values.begun = form.in_reply_to?.value));
  sessionStorage.setItem(keyOf(form), JSON.stringify(values));
}

function restore(form) {
  const values = recall(keyOf(form), {});
  for (const field of form.querySelectorAll(KEPT)) {
    if (!(field.name in values) || field.value === values[field.name]) continue;
    field.value = values[field.name];
    field.closest("details")?.setAttribute("open", "");
  }
  if (values.body && values.begun && !new URL(location).searchParams.has("reply")) form.in_reply_to.value = values.begun;
  pin(form, values.begun);
}

// An answer whose question has left the first page is shown above it, until it is discarded.
function showOrphans(place) {
  const start = keyOf({ dataset: { draft: "answer " } });
  for (const key of Object.keys(sessionStorage).filter((one) => one.startsWith(start))) {
    const { body, begun } = recall(key);
    if (!body || document.querySelector(`#yours #w${begun}`) || document.getElementById(`orphan${begun}`)) continue;
    const card = document.getElementById("orphan").content.firstElementChild.cloneNode(true);
    card.id = `orphan${begun}`;
    card.querySelector("a").href = `/mail/${begun}`;
    card.querySelector("textarea").value = body;
    card.querySelector("button").onclick = () => {
      sessionStorage.removeItem(key);
      card.remove();
    };
    place.append(card);
  }
}

export function keepDrafts() {
  const { dataset } = document.body;
  const confirming = "confirming" in dataset, sent = recall("sent", []);
  if (document.querySelector("[data-took-text]")) {
    for (const key of sent) sessionStorage.removeItem(key);
    setInAddress("reply", null);
  }
  // A form that asks first is sent together with the one that led to it.
  if (!confirming) sessionStorage.removeItem("sent");

  const reloaded = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  for (const form of document.querySelectorAll("[data-draft]")) {
    // What the server has just filled in is newer than what was kept.
    const filled = confirming ? !reloaded : "posted" in dataset && sent.includes(keyOf(form));
    if (filled) save(form);
    else restore(form);
  }
  const orphans = document.getElementById("orphans");
  if (orphans) {
    showOrphans(orphans);
    document.addEventListener("refreshed", () => showOrphans(orphans));
  }
  document.addEventListener("input", ({ target }) => target.form?.dataset.draft && save(target.form));
  document.addEventListener("submit", ({ target }) => {
    if (target.matches("#who")) sessionStorage.clear();
    else if (target.dataset.draft) sessionStorage.sent = JSON.stringify([...recall("sent", []), keyOf(target)]);
  });
}
