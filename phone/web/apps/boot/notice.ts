/** Shows a few words over the app, inside its own frame. */
export function notify(text: string): void {
  document.querySelector("dialog")?.remove();
  const dialog = document.createElement("dialog");
  const words = document.createElement("p");
  const button = document.createElement("button");
  words.textContent = text;
  button.textContent = "OK";
  button.onclick = () => dialog.remove();
  dialog.append(words, button);
  document.body.append(dialog);
  dialog.showModal();
}
