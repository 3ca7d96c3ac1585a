/** Works the buttons of the pages that the worker shows by itself. */

import type { Bridge } from "../bridge";
import { canGoBack } from "../can-go-back";
import type { PageKind } from "../page-kind";
import { download, lastSegment } from "./download";

export function runOwnPage(kind: PageKind, bridge: Bridge): void {
  let isCurrent = true;
  addEventListener("pagehide", () => (isCurrent = false));
  const retry = (): void => location.reload();
  onTap("retry", retry);
  // After a reload of wicket, this page may be the frame's first.
  onTap("back", () => (canGoBack(window) === false ? location.replace("/") : history.back()));
  onTap("save", () => void download(location.href, "", bridge));
  document.getElementById("name")?.append(lastSegment(location.href));
  // The boot page's timer outlives this page, and must not reload the next one.
  if (kind === "retrying") bridge.scheduleRetry(() => isCurrent && retry());
  if (kind === "photo") showPhoto();
}

function onTap(id: string, act: () => void): void {
  document.getElementById(id)?.addEventListener("click", act);
}

/** It fits the screen. A tap shows it at full size around that spot, and another fits it again. */
function showPhoto(): void {
  const [photo] = document.images;
  if (!photo) return;
  photo.onerror = () => document.getElementById("broken")?.removeAttribute("hidden");
  photo.onclick = ({ offsetX, offsetY }) => {
    const { width, height, naturalWidth, naturalHeight } = photo;
    const scale = Math.min(1, width / naturalWidth, height / naturalHeight);
    if (!photo.classList.toggle("whole")) return;
    const left = (offsetX - width / 2) / scale + (photo.width - width) / 2;
    const top = (offsetY - height / 2) / scale + (photo.height - height) / 2;
    photo.parentElement?.scrollTo(left, top);
  };
  photo.src = location.href;
}
