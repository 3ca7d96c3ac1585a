/** Every sign that a socket which looks open may be dead. */

/** A hidden page is left alone: it wakes when it is shown. */
export function onWaking(listener: () => void): void {
  const wake = (): void => {
    if (!document.hidden) listener();
  };
  for (const event of ["visibilitychange", "resume"]) document.addEventListener(event, wake);
  for (const event of ["online", "offline"]) addEventListener(event, wake);
  addEventListener("pageshow", (event) => event.persisted && wake());

  // From Wi-Fi to mobile data, Android stays online throughout. It also reports each new estimate of the speed.
  const { connection } = navigator as { connection?: EventTarget & { type?: string } };
  let network = connection?.type;
  connection?.addEventListener("change", () => {
    if (connection.type !== network) wake();
    network = connection.type;
  });
}
