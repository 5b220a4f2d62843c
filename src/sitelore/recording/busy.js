// What the document is busy with: "loading", "moving" or "". What has outlasted one wait is taken
// to be endless, and is not waited for again: a spinner, a ticker, an image that never comes.
(outlasted) => {
  const endless = (window[Symbol.for("sitelore endless")] ??= new WeakSet());
  const isPassing = (animation) =>
    animation.playState === "running" && animation.effect?.getTiming().iterations < Infinity;
  const causes = {
    loading: document.readyState === "complete" ? [] : [document],
    moving: [
      ...document.getAnimations().filter(isPassing).map((animation) => animation.effect.target),
      ...(window.jQuery?.timers ?? []).map((timer) => timer.elem),
    ],
  };
  for (const kind of outlasted) causes[kind].filter(Boolean).forEach((each) => endless.add(each));
  const isBusy = (kind) => causes[kind].some((each) => each && !endless.has(each));
  return Object.keys(causes).find(isBusy) ?? "";
}
