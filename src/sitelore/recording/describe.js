// An element as a `Target`. A click on an icon or a word is a click on the control around it.
(element, attribute) => {
  const roles = ["button", "link", "tab", "option", "menuitem", "checkbox", "radio", "switch"];
  const controls = ["a[href], button, input, select, textarea, summary, label"]
    .concat(roles.map((role) => `[role=${role}]`))
    .join();
  const control = element.closest(controls) ?? element;
  const ids = [];
  for (let each = control; each && ids.length < 3; each = each.parentElement) {
    ids.push(each.getAttribute(attribute) ?? "");
  }
  const tags = { A: "link", BUTTON: "button", SELECT: "combobox", TEXTAREA: "textbox" };
  const types = { checkbox: "checkbox", radio: "radio", submit: "button", button: "button" };
  const isInput = control.tagName === "INPUT";
  const role = isInput ? (types[control.type] ?? "textbox") : tags[control.tagName];
  const name =
    control.getAttribute("aria-label") ||
    control.labels?.[0]?.innerText ||
    control.getAttribute("placeholder") ||
    (control.isContentEditable ? "" : control.innerText) ||
    "";
  const field = control.control ?? control;
  return {
    ids: control.matches(controls) ? ids.slice(0, 1) : ids,
    role: control.getAttribute("role") ?? role ?? "element",
    name: name.trim().slice(0, 200),
    is_secret: field.type === "password" || /password|one-time-code/.test(field.autocomplete),
  };
}
