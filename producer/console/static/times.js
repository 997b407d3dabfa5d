// The server writes times in UTC. Here they become the browser's own.

const DAY = { weekday: "short", day: "numeric", month: "short" };
const MINUTE = { hour: "2-digit", minute: "2-digit" };
const formats = new Map();

function format(moment, options) {
  const name = JSON.stringify(options);
  if (!formats.has(name)) formats.set(name, new Intl.DateTimeFormat(undefined, options));
  return formats.get(name).format(moment);
}

export function writeTimes(page) {
  const now = new Date();
  for (const time of page.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const clock = format(moment, "exact" in time.dataset ? { ...MINUTE, second: "2-digit" } : MINUTE);
    const day = format(moment, moment.getFullYear() === now.getFullYear() ? DAY : { dateStyle: "medium" });
    time.textContent = `${moment.toDateString() === now.toDateString() ? "today" : day} ${clock}`;
    time.title = format(moment, { dateStyle: "full", timeStyle: "long" });
  }
}

// The server reads a typed date or time in this zone.
export function tellZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `postroom-zone=${encodeURIComponent(zone)}; path=/; samesite=lax`;
  for (const label of document.querySelectorAll("[data-zone]")) label.textContent = `(${zone})`;
}

export function today() {
  const now = new Date();
  return new Date(now - now.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
