// Reports what a person does, and that the page has changed, to the binding that it is given.
(describe, attribute, binding) => {
  if (window[Symbol.for(binding)]) return;
  window[Symbol.for(binding)] = true;
  const report = (verb, element, value = null) =>
    window[binding](element ? { verb, on: describe(element, attribute), value } : { verb });
  const on = (type, handle) => {
    const listener = (event) => event.isTrusted && handle(event.composedPath()[0], event);
    addEventListener(type, listener, { capture: true });
  };
  const untyped = ["checkbox", "radio", "file", "submit", "button", "reset", "image"];
  const isTyped = (element) =>
    element.isContentEditable ||
    (element.matches("input, textarea") && !untyped.includes(element.type));

  // The browser adds clicks of its own: on a label's control, and on the button that Enter submits.
  let isEcho = false;
  const expectEcho = () => {
    isEcho = true;
    setTimeout(() => (isEcho = false));
  };
  on("click", (element, event) => {
    if (isEcho && (!event.detail || element.labels?.length)) return;
    if (element.matches("html, body")) return;
    const label = element.closest("label");
    if (label && label.control !== element) expectEcho();
    const control = label?.control ?? element;
    const opensList = control.matches("[role=combobox], [aria-haspopup], [readonly]");
    if (control.closest("select") || (isTyped(control) && !opensList)) return; // it only gives focus
    report("click", element);
  });
  on("keydown", (element, event) => {
    const isSubmit = event.key === "Enter" && element.matches("input") && !event.isComposing;
    if (isSubmit || event.key === "Escape") report("press", element, event.key);
  });
  on("keypress", (element, event) => {
    if (event.key === "Enter" && element.matches("input")) expectEcho();
  });
  on("input", (element) => {
    if (element.matches("select")) {
      report("select_option", element, [...element.selectedOptions].map((o) => o.label).join(", "));
    } else if (element.matches("[type=file]")) {
      report("upload_file", element, [...element.files].map((file) => file.name).join(", "));
    } else if (isTyped(element)) {
      report("fill", element, element.value ?? element.innerText);
    }
  });

  let timer;
  const changed = () => (timer ??= setTimeout(() => ((timer = undefined), report("change")), 200));
  const observer = new MutationObserver((changes) => {
    if (changes.some((change) => change.attributeName !== attribute)) changed();
  });
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  on("pointerover", changed); // a style sheet alone can open a menu
  on("pageshow", changed);
}
