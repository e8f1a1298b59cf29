// DOM helpers. Markup comes only from the server's autoescaped templates; strings here become text nodes.

export const room = document.getElementById("room");
export const $ = (selector, root = room) => root.querySelector(selector);
export const $$ = (selector, root = room) => [...root.querySelectorAll(selector)];
export const isTyping = () => document.activeElement.matches("textarea");
export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** `tone` is "good", "warn", "bad" or "hint". */
export function setStatus(element, text, tone = "") {
  element.textContent = text;
  element.dataset.tone = tone;
}

/** Update `element` to `html` in place, so that scroll, focus and selection survive. */
export function patch(element, html) {
  patchChildren(element, createElement("template", { innerHTML: html }).content);
}

function patchChildren(target, source) {
  const newNodes = [...source.childNodes];
  while (target.childNodes.length > newNodes.length) target.lastChild.remove();
  for (const [index, newNode] of newNodes.entries()) {
    const node = target.childNodes[index];
    if (!node) target.append(newNode);
    else if (node.nodeName !== newNode.nodeName) node.replaceWith(newNode);
    else if (node.nodeType === Node.ELEMENT_NODE) patchElement(node, newNode);
    else if (!newNode.data.startsWith(node.data)) node.data = newNode.data;
    else if (newNode.data !== node.data) node.appendData(newNode.data.slice(node.length));
  }
}

/** `open` and `data-is-*` attributes are browser-side state, and are kept. */
function patchElement(element, source) {
  if (element.isEqualNode(source)) return;
  for (const name of element.getAttributeNames())
    if (!source.hasAttribute(name) && !/^(open$|data-is-)/.test(name)) element.removeAttribute(name);
  for (const { name, value } of source.attributes)
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  patchChildren(element, source);
}

export function debounce(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Returns a wrapper for promises. A wrapped promise never settles if the wrapper is called again first. */
export function createLatestFilter() {
  let latest;
  return (promise = Promise.resolve()) => {
    latest = promise;
    return new Promise((resolve) => {
      const settle = () => latest === promise && resolve(promise);
      promise.then(settle, settle);
    });
  };
}

/** Resolves once an element matches `selector`. */
export async function waitUntil(condition) {
  while (!condition()) await new Promise((resolve) => setTimeout(resolve, 20));
}
