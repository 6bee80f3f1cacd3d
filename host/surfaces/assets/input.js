// The keys of the Requests section, and the pause in which input is ignored.

/** Input that comes this soon after a request is shown was meant for whatever was there before. */
const SETTLE_MS = 500;
/** Someone who was typing a passphrase may stop to think before they type the rest. */
const INTERRUPTED_MS = 1500;

/**
 * @param {HTMLElement} section
 * @param {HTMLElement} stage Where the open request and its form are.
 * @param {Record<string, () => void>} shortcuts The keys that decide nothing.
 * @param {() => void} escape
 */
export function listen(section, stage, shortcuts, escape) {
  let timer = 0;
  let isInterrupted = false;
  const isSettling = () => stage.classList.contains("settling");
  const isChosen = () => stage.querySelector("[name=scope]:checked") !== null;

  function pause() {
    stage.classList.add("settling");
    clearTimeout(timer);
    const resume = () => {
      isInterrupted = false;
      stage.classList.remove("settling");
    };
    timer = window.setTimeout(resume, isInterrupted ? INTERRUPTED_MS : SETTLE_MS);
  }

  /** @param {string} selector */
  function focus(selector) {
    const element = stage.querySelector(selector);
    if (element instanceof HTMLElement) element.focus();
  }

  const focusSigning = () => focus(".signing :is(button, input)");

  /** @param {Event} event */
  function ignore(event) {
    event.preventDefault();
    event.stopPropagation();
  }

  /** Choosing a scope rearranges the form, so a double click's second half would land elsewhere.
   * @param {MouseEvent} event */
  function isStray({ target, detail }) {
    const isInForm = target instanceof Element && target.closest(".decision") !== null;
    return isSettling() || (isInForm && detail > 1);
  }

  stage.addEventListener("click", (event) => isStray(event) && ignore(event), { capture: true });

  // The pointer moves on to signing. The arrow keys do not, because they pass over scopes.
  stage.addEventListener("click", ({ target, detail }) => {
    const isScope = target instanceof Element && target.closest(".scope") !== null;
    if (isScope && detail > 0) setTimeout(focusSigning);
  });

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (section.hidden || event.ctrlKey || event.metaKey || event.altKey) return;
    const isTyping = target instanceof HTMLInputElement && /text|password/.test(target.type);
    const isCharacter = key.length === 1;
    const isInStage =
      target === document.body || (target instanceof Node && stage.contains(target));
    const shortcut = isCharacter && !isTyping && !isChosen() && !isInterrupted && shortcuts[key];
    if (key === "Escape") {
      if (!(isTyping && target.type === "text")) escape();
    } else if (shortcut) {
      event.preventDefault();
      shortcut();
    } else if (!isInStage && !isInterrupted && (key === " " || key === "Enter")) {
      // These work the queue's own boxes and buttons.
    } else if (isSettling() && (isCharacter || key === "Enter")) {
      // Extend the pause while keys keep coming, because they may be the rest of a passphrase.
      pause();
      ignore(event);
    } else if (isTyping || !isCharacter || key === " ") {
      // The browser knows what to do with these.
    } else if (isChosen()) {
      // Once a scope is chosen, every character is part of the passphrase, wherever the focus is.
      focus(".signing [type=password]");
    } else {
      const hint = [...stage.querySelectorAll(".scope kbd")].find((it) => it.textContent === key);
      const scope = hint?.parentElement?.querySelector("input");
      if (!scope) return;
      event.preventDefault();
      scope.click();
      focusSigning();
    }
  });

  return {
    pause,
    /** Call this before the form goes away unasked. The keys that follow may be a passphrase's. */
    interrupt() {
      isInterrupted = isChosen() || stage.querySelector("input:focus") !== null;
      pause();
    },
  };
}
