// Seconds from the next click, drop or key until each selector first has a match with text in it, and that frame is drawn.
(selectors) => {
  let start;
  const isShown = (selector) => [...document.querySelectorAll(selector)].some((node) => node.textContent);
  const waitFor = (selector) =>
    new Promise((resolve) => {
      // A match that exists at the click must disappear first.
      let hasCleared = !isShown(selector);
      const observer = new MutationObserver(() => {
        hasCleared ||= !isShown(selector);
        if (!hasCleared || !isShown(selector)) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve((performance.now() - start) / 1000));
      });
      observer.observe(document.body, { subtree: true, childList: true, characterData: true, attributes: true });
    });
  const startClock = () => {
    start ??= performance.now();
  };
  for (const name of ["click", "change", "keydown"]) addEventListener(name, startClock, true);
  window.timings = Promise.all(selectors.map(waitFor));
};
