/** The boot page's own words, inside the app's frame. */

/** Shows a few words over the app. */
export function notify(text: string): void {
  document.querySelector("dialog")?.remove();
  const dialog = document.createElement("dialog");
  dialog.append(
    paragraph(text),
    button("OK", () => dialog.remove()),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/** Shows a few words above the app. They cover nothing, and leave the focus with whoever is typing. */
export function showStrip(text: string, action?: { label: string; act(): void }): void {
  hideStrip();
  const strip = document.createElement("aside");
  strip.setAttribute("role", "alert");
  strip.append(paragraph(text));
  if (action) strip.append(button(action.label, action.act));
  strip.append(button(action ? "Not now" : "OK", hideStrip));
  document.body.prepend(strip);
}

export function hideStrip(): void {
  document.querySelector("aside")?.remove();
}

function paragraph(text: string): HTMLElement {
  return Object.assign(document.createElement("p"), { textContent: text });
}

function button(label: string, act: () => void): HTMLElement {
  return Object.assign(document.createElement("button"), { textContent: label, onclick: act });
}
