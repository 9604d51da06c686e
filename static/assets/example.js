// The example application's countdown, and times in the reader's own zone.

/**
 * @param {HTMLElement} label
 * @param {number} end When sending may go on, by performance.now.
 */
function countDown(label, end) {
  const left = Math.ceil((end - performance.now()) / 1000);
  label.textContent = left > 0 ? `You can send again in ${left} s.` : "You can send again now.";
  for (const button of document.querySelectorAll("button")) button.disabled = left > 0;
  if (left > 0) setTimeout(countDown, 1000, label, end);
}

/** @type {HTMLElement | null} */
const label = document.querySelector("[data-countdown]");
if (label) countDown(label, performance.now() + Number(label.dataset.countdown) * 1000);

for (const time of document.querySelectorAll("time")) {
  time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
