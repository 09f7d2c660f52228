// A key presses the button that names it. Every page also works without this.
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement;
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const buttons = [...document.querySelectorAll("button")];
  buttons.find((own) => own.getAttribute("aria-keyshortcuts") === event.key.toLowerCase())?.click();
});
