// Keeps the parts marked data-live current, and the count of what waits for the visitor.

import { morph } from "./morph.js";
import { writeTimes } from "./times.js";

const HIDDEN_POLL_MS = 15_000, RETRY_MS = 2000, PATIENCE_MS = 20_000;
const offline = document.getElementById("offline");
const badge = document.getElementById("asked");
const newestAtFirst = badge?.dataset.newest ?? "0";
const recovers = "recovers" in document.body.dataset;
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
const withoutCount = (title) => title.replace(badge?.textContent ? /^\(\d+\) / : "", "");
let stream, refreshing, wanted, unreachable, aimedAt;

async function load(address) {
  const response = await fetch(address, { headers: { "Postroom-Refresh": newestAtFirst }, signal: AbortSignal.timeout(PATIENCE_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  writeTimes(page);
  return [response, page];
}

// With no cause, all is well again.
function showOutage(...cause) {
  document.body.classList.toggle("outdated", cause.length > 0);
  offline.hidden = !cause.length;
  const told = cause.length ? [...cause, " What you see may be out of date. This page catches up by itself."] : [];
  // A screen reader says it again at each change.
  if (told.map((part) => part.textContent ?? part).join("") !== offline.textContent) offline.replaceChildren(...told);
}

function showAsked(fresh, title) {
  if (+fresh.dataset.newest > +badge.dataset.newest && window.Notification?.permission === "granted") {
    // It quotes no mail, since a locked screen may show it. Tabs that use one tag make one notification.
    const notice = new Notification("Postroom", { body: `Waiting for you: ${fresh.textContent}`, tag: fresh.dataset.newest });
    notice.onclick = () => open("/");
  }
  const rest = withoutCount(document.title);
  morph(badge, fresh);
  document.title = title ?? (badge.textContent ? `(${badge.textContent}) ${rest}` : rest);
}

async function refreshOnce() {
  const whole = recovers || document.querySelector("[data-live]");
  const [response, page] = await load(whole ? location.href : "/asked");
  if (response.status >= 500) {
    if (!recovers) showOutage(...(page.getElementById("error")?.childNodes ?? ["Postroom has failed to answer."]));
  } else if (recovers) {
    location.reload();
  } else if (response.redirected || [403, 404].includes(response.status)) {
    // Signed out, or no longer allowed to read this. A page that holds text stays, so that the text can be copied.
    const holdsText = [...document.querySelectorAll("textarea, input[readonly]")].some((field) => field.value);
    if (holdsText || "confirming" in document.body.dataset) showOutage("You are signed out, or may no longer read this.");
    else location.reload();
  } else {
    showOutage();
    showAsked(page.getElementById("asked"), whole ? page.title : undefined);
    for (const old of whole ? document.querySelectorAll("[data-live]") : []) {
      const fresh = page.getElementById(old.getAttribute("id"));
      // Nothing may move from under a button that is being pressed.
      if (old.matches(":active")) wanted = true;
      else if (fresh) morph(old, fresh);
    }
    document.dispatchEvent(new Event("refreshed"));
  }
}

async function refresh() {
  wanted = true;
  if (refreshing) return;
  refreshing = true;
  while (wanted) {
    wanted = false;
    const began = performance.now();
    unreachable = await refreshOnce().then(() => false, () => true);
    if (unreachable) showOutage("Postroom does not answer, so nothing can be sent. It may have been stopped.");
    // A page that is slow to make is asked for less often.
    await sleep(Math.min(4 * (performance.now() - began), RETRY_MS));
    wanted ||= recovers || !offline.hidden;
    if (recovers || !offline.hidden) await sleep(RETRY_MS / 2);
  }
  refreshing = false;
}

// A browser gives one host few connections, so a hidden tab gives up its stream, and asks now and then.
function listen() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource("/live");
  stream.onmessage = refresh;
  stream.onerror = () => {
    stream.close();
    refresh();
    setTimeout(listen, RETRY_MS);
  };
}

function guardButtons() {
  // A refresh may put another row's button under a pointer that has not moved.
  document.addEventListener("mousemove", ({ target }) => (aimedAt = target.closest?.("button")));
  document.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (event.detail && aimedAt && button && button !== aimedAt) event.preventDefault();
    aimedAt = null;
  });
  // The browser would leave this page for an error of its own, which never recovers.
  document.addEventListener("submit", (event) => unreachable && event.preventDefault());
}

export function keepLive() {
  if (recovers) return void setTimeout(refresh, RETRY_MS);
  if (!badge) return;
  guardButtons();
  listen();
  document.addEventListener("visibilitychange", listen);
  setInterval(() => document.hidden && refresh(), HIDDEN_POLL_MS);
  // Presence and health change with no event.
  const seconds = document.querySelector("[data-poll]")?.dataset.poll;
  if (seconds) setInterval(() => document.hidden || refresh(), 1000 * seconds);

  // A part that may be slow comes after its page. If it fails, what stands in its place says enough.
  for (const part of document.querySelectorAll("[data-from]")) {
    load(part.dataset.from).then(([, page]) => part.replaceWith(page.getElementById(part.id) ?? part), () => {});
  }
}
