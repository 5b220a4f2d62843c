// Gives each element that has none a number, and returns the next free one.
([attribute, token, next]) => {
  const stamped = (window[Symbol.for(`sitelore ${token}`)] ??= new WeakSet());
  const stamp = (root) => {
    for (const element of root.querySelectorAll("*")) {
      // The attribute alone proves nothing: widgets clone elements, attributes and all.
      if (!stamped.has(element) || !element.hasAttribute(attribute)) {
        stamped.add(element);
        element.setAttribute(attribute, next++);
      }
      if (element.shadowRoot) stamp(element.shadowRoot);
    }
  };
  stamp(document);
  return next;
}
