/**
 * Describes an element, as in `h('a.quiet', {href}, name)`. Strings always become text, never markup.
 * @param {string} selector A tag, then its classes.
 * @param {Props | Child} [first] Its properties, or its first child.
 * @param {Child[]} children
 * @returns {VNode}
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split('.');
  const isProps =
    typeof first === 'object' && first !== null && !Array.isArray(first) && !preact.isValidElement(first);
  /** @type {Props} */
  const props = isProps ? {...first} : {};
  if (!isProps) children.unshift(/** @type {Child} */ (first));
  if (classes.length > 0) props.class = classes.join(' ').trim();
  return preact.h(tag, props, ...children);
}

/**
 * The present value of a custom property of the style sheet, for drawing on a canvas.
 * @param {string} name
 */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {Event} event */
export function valueOf(event) {
  return /** @type {HTMLInputElement} */ (event.currentTarget).value;
}
