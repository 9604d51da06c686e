// @ts-check
// Conveniences only: every page and form works without this file.

/**
 * Copies the text of the element that the button names.
 * @param {HTMLButtonElement} button
 */
function offerCopy(button) {
  const source = document.getElementById(button.dataset.copy ?? "");
  // A browser has no clipboard on a plain http address other than localhost.
  if (!source || !navigator.clipboard) return;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent ?? "");
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 2000);
    } catch {
      getSelection()?.selectAllChildren(source);
    }
  });
}

/**
 * Starts an empty field on the browser's own time zone.
 * @param {HTMLInputElement} input
 */
function offerOwnTimeZone(input) {
  input.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/**
 * Says whether the page is keeping up, so that stale figures never pass for live ones.
 * @param {HTMLElement} badge
 */
function watchRefresh(badge) {
  /** @param {boolean} live */
  const show = (live) => {
    const text = live ? "Live" : "Not updating";
    badge.classList.toggle("stale", !live);
    if (badge.textContent !== text) badge.textContent = text;
  };
  badge.hidden = false;
  // The server says how long to rest after a refresh that was hard work.
  let restUntil = 0;
  badge.addEventListener("htmx:before:request", (event) => (document.hidden || performance.now() < restUntil) && event.preventDefault());
  badge.addEventListener("htmx:after:request", (event) => {
    const { response } = /** @type {CustomEvent} */ (event).detail.ctx;
    restUntil = performance.now() + Number(response.headers.get("Weir-Rest-Ms"));
    show(response.status < 400);
  });
  badge.addEventListener("htmx:error", () => show(false));
}

for (const button of document.querySelectorAll("button")) {
  if (button.dataset.copy) offerCopy(button);
  if ("print" in button.dataset) {
    button.hidden = false;
    button.addEventListener("click", () => print());
  }
}
for (const input of document.querySelectorAll("input")) {
  if (input.name === "time_zone") offerOwnTimeZone(input);
}
const badge = document.getElementById("live");
if (badge) watchRefresh(badge);
// On a phone the pages are one row that scrolls.
const currentPage = document.querySelector(".sidebar nav [aria-current]");
const row = currentPage?.closest("nav");
if (row && currentPage) row.scrollLeft = currentPage.getBoundingClientRect().left - row.clientWidth / 3;
