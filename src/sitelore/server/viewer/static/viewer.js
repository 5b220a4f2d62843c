// Keyboard shortcuts, and dropping files on any page.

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

addEventListener("submit", (event) => {
  if (event.target.matches("[action='/add']")) showVeil("Adding…");
});

addEventListener("pageshow", () => showVeil(""));
