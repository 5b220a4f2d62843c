// Keyboard shortcuts, dropping files on any page, and sending a form once.

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select, textarea");
  const isScrolling = event.target.matches(".scroller, .sections");
  if (isTyping || isScrolling || event.altKey || event.ctrlKey || event.metaKey) return;
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((element) =>
    element.ariaKeyShortcuts.split(" ").includes(event.key),
  );
  if (!target) return;
  event.preventDefault();
  if (target.href) target.click();
  else target.select();
});

const step = document.querySelector("[aria-current=step]");
step?.parentElement.scrollTo(0, step.offsetTop - step.parentElement.clientHeight / 2);

const veil = document.querySelector("#drop");
const invitation = veil.querySelector("p").textContent;
const holdsFiles = (event) => event.dataTransfer.types.includes("Files");

function showVeil(words) {
  veil.querySelector("p").textContent = words;
  veil.hidden = !words;
}

addEventListener("dragover", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  showVeil(invitation);
});

addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) showVeil("");
});

addEventListener("drop", async (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  const form = document.querySelector(".chooser") ?? veil;
  const files = new DataTransfer();
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = dropped.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry ? filesIn(entry) : [item.getAsFile()];
  });
  for (const file of (await Promise.all(found)).flat()) files.items.add(file);
  form.elements.files.files = files.files;
  if (files.files.length) form.requestSubmit();
  else showVeil("");
});

// A folder's files go by their paths, since a run names its screenshots by those.
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [new File([file], entry.fullPath.slice(1))];
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

// A form that writes is sent once. A second request would take the place of the first one's result.
let sent = null;

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sent) return event.preventDefault();
  sent = event.submitter ?? event.target;
  sent.ariaDisabled = "true"; // `disabled` would leave the button's value out
  if (event.target.matches("[action^='/add']")) showVeil("Adding…");
});

// If the reply is quick, the second half of a double click lands on a button of the next page.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

function release() {
  if (sent) sent.ariaDisabled = null;
  sent = null;
  showVeil("");
}

addEventListener("pageshow", release);
addEventListener("keydown", (event) => event.key === "Escape" && release());
window.navigation?.addEventListener("navigateerror", release); // the person pressed Stop
