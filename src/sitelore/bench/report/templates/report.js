const form = document.getElementById("filters");
const questions = [...document.querySelectorAll(".question")].map((element) => ({
  element,
  results: [...element.querySelectorAll(".result")].map((result) => result.dataset),
  text: [...element.querySelectorAll(".searched")].map((part) => part.textContent).join(" ").toLowerCase(),
}));

const standing = ({ outcome }) => (outcome === "unknown" ? "wrong" : outcome);

// By the verdicts where both have one, and else by the evidence.
function beats(one, other) {
  const verdicts = [one, other].map(standing);
  const isGraded = verdicts.every((verdict) => verdict === "correct" || verdict === "wrong");
  return isGraded ? `${verdicts}` === "correct,wrong" : one.evidence === "recalled" && other.evidence === "missed";
}

const comparisons = {
  differs: (one, other) => standing(one) !== standing(other),
  won: beats,
  lost: (one, other) => beats(other, one),
};

function matches({ element, results, text }, { words, ability, run, outcome, rival }) {
  const [chosen, rivals] = [run, rival].map((n) => results.filter((result) => !n || result.run === n));
  const hasOutcome = chosen.some((one) => outcome in comparisons
    ? rivals.some((other) => comparisons[outcome](one, other))
    : !outcome || [one.outcome, one.evidence, one.pack].includes(outcome));
  return hasOutcome
    && (!ability || element.dataset.ability === ability)
    && words.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function filter() {
  const { run, outcome, rival } = form.elements;
  rival.hidden = rival.disabled = !["won", "lost"].includes(outcome.value);
  if (!rival.hidden) run.value ||= "1"; // what one run won, another lost
  const wanted = Object.fromEntries(new FormData(form));
  for (const question of questions) question.element.hidden = !matches(question, wanted);
  const shown = questions.filter(({ element }) => !element.hidden);
  form.elements.shown.value = `${shown.length} of ${questions.length}`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
filter();
