const form = document.getElementById("filters");
const questions = [...document.querySelectorAll(".question")].map((element) => ({
  element,
  results: [...element.querySelectorAll(".result")].map((result) => result.dataset),
  text: [...element.querySelectorAll(".searched")].map((part) => part.textContent).join(" ").toLowerCase(),
}));

const standing = ({ outcome }) => (outcome === "unknown" ? "wrong" : outcome);

function matches({ element, results, text }, { words, ability, run, outcome }) {
  const chosen = results.filter((result) => !run || result.run === run);
  const hasOutcome = outcome === "differs"
    ? chosen.some((one) => results.some((other) => standing(other) !== standing(one)))
    : chosen.some((result) => !outcome || result.outcome === outcome || result.evidence === outcome);
  return hasOutcome
    && (!ability || element.dataset.ability === ability)
    && words.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function filter() {
  const wanted = Object.fromEntries(new FormData(form));
  for (const question of questions) question.element.hidden = !matches(question, wanted);
  const shown = questions.filter(({ element }) => !element.hidden);
  form.elements.shown.value = `${shown.length} of ${questions.length}`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
filter();
