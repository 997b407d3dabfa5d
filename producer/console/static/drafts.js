// What is typed into a form marked data-draft is kept in this tab, until the server says that it has taken it.

const TYPED = "textarea[name], select[name], input[name]:not([type=hidden], [type=file], [type=checkbox])";
const keyOf = (form) => `draft ${document.body.dataset.visitor} ${form.dataset.draft}`;
const recall = (key, otherwise) => JSON.parse(sessionStorage.getItem(key)) ?? otherwise;

function save(form) {
  const values = Object.fromEntries([...form.querySelectorAll(TYPED)].map((field) => [field.name, field.value]));
  // A reply stays with the message that it was begun for, whatever arrives meanwhile.
  if ("replies" in form.dataset && values.body) answer((values.reply = form.in_reply_to.value));
  sessionStorage.setItem(keyOf(form), JSON.stringify(values));
}

function restore(form) {
  const values = recall(keyOf(form), {});
  for (const field of form.querySelectorAll(TYPED)) {
    if (!(field.name in values) || field.value === values[field.name]) continue;
    field.value = values[field.name];
    field.closest("details")?.setAttribute("open", "");
  }
  if (values.reply) answer((form.in_reply_to.value = new URL(location).searchParams.get("reply") ?? values.reply));
}

// The page's refreshes ask for its address, and so follow this.
function answer(seq) {
  const address = new URL(location);
  if (address.searchParams.get("reply") === seq) return;
  address.searchParams.set("reply", seq);
  history.replaceState(null, "", address);
}

export function keepDrafts() {
  const { dataset } = document.body;
  if (document.querySelector("[data-took-text]")) for (const key of recall("sent", [])) sessionStorage.removeItem(key);
  // A form that asks first is sent together with the one that led to it.
  if (!("confirming" in dataset)) sessionStorage.removeItem("sent");

  for (const form of document.querySelectorAll("[data-draft]")) {
    // The server has filled in what was sent, which may have changed on a page that asked first.
    if ("posted" in dataset && !("confirming" in dataset) && form.body?.value) save(form);
    else restore(form);
  }
  document.addEventListener("input", ({ target }) => target.form?.dataset.draft && save(target.form));
  document.addEventListener("submit", ({ target }) => {
    if (target.matches("#who")) sessionStorage.clear();
    else if (target.dataset.draft) sessionStorage.sent = JSON.stringify([...recall("sent", []), keyOf(target)]);
  });
}
