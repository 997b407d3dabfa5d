// What a script adds to the pages. Each of them works without it.

import { keepDrafts } from "./drafts.js";
import { keepLive } from "./live.js";
import { tellZone, today, writeTimes } from "./times.js";

const signedIn = Boolean(document.body.dataset.visitor);

// A reload must not send a form a second time. A page that only asks first has sent nothing yet.
if ("posted" in document.body.dataset && !("confirming" in document.body.dataset)) history.replaceState(null, "");

tellZone();
writeTimes(document);
if (signedIn) keepDrafts();
keepLive();

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, textarea, select");
  if (event.target.matches("textarea") && event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.querySelector("button.primary")?.click();
  }
  if (!typing && event.key === "/" && signedIn) {
    event.preventDefault();
    location.href = "/search";
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches(".select-all")) {
    const boxes = [...target.closest("section").querySelectorAll("[name=ids]")];
    const all = boxes.every((box) => box.checked);
    for (const box of boxes) box.checked = !all;
  } else if (target.id === "today") {
    target.form.since.value = target.form.until.value = today();
    target.form.requestSubmit();
  } else if (target.id === "notify") {
    Notification.requestPermission().then(() => (target.hidden = true));
  }
});

document.getElementById("today")?.removeAttribute("hidden");
if (window.Notification?.permission === "default") document.getElementById("notify")?.removeAttribute("hidden");

// A button leads back to its own page, which should then stand where it stood.
document.addEventListener("submit", ({ target }) => {
  if (target.method === "post" && !("confirming" in document.body.dataset)) {
    sessionStorage.place = JSON.stringify([location.pathname, scrollY]);
  }
});
if (sessionStorage.place && !("confirming" in document.body.dataset)) {
  const [path, y] = JSON.parse(sessionStorage.place);
  delete sessionStorage.place;
  if (path === location.pathname && location.hash !== "#reply") addEventListener("load", () => scrollTo(0, y));
} else if (!location.hash) {
  document.querySelector(".message.opened")?.scrollIntoView();
}

// On a narrow screen these scroll sideways.
for (const chosen of document.querySelectorAll(".side [aria-current], .dependencies .this")) {
  const strip = chosen.closest("nav, figure");
  const [inner, outer] = [chosen, strip].map((one) => one.getBoundingClientRect());
  strip.scrollLeft += Math.max(0, inner.right + 24 - outer.right);
}
// There the filters fold away too, unless some are set.
const filters = document.querySelector(".narrowing:not([data-narrowed])");
const narrow = matchMedia("(max-width: 48rem)");
if (filters) (narrow.onchange = () => (filters.open = !narrow.matches))();
