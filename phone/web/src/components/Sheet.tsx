import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useSettled } from "../hooks/use-settled";
import { closeOnBack } from "../router";

interface Props {
  title: string;
  /** Above a mini app it adds no history entry, since that would land among the app's own. */
  isAboveApp?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** A dialog at the bottom of the screen. It opens under a finger, so at first nothing in it takes a tap. */
export function Sheet({ title, isAboveApp, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useRef<HTMLHeadingElement>(null);
  const id = useId();
  const isSettled = useSettled("") !== undefined;
  useLayoutEffect(() => {
    const [opener, sheet] = [document.activeElement, dialog.current];
    sheet?.showModal();
    // Not a text box or a button: a keyboard would cover the sheet, and a second Enter would answer it.
    heading.current?.focus();
    return () => {
      // A dialog that is removed while open does not hand the focus back, and the page is inert until it is gone.
      queueMicrotask(() => opener instanceof HTMLElement && opener.focus({ preventScroll: true }));
    };
  }, []);
  useLayoutEffect(() => (isAboveApp ? undefined : closeOnBack(() => dialog.current?.close())), []);
  return (
    <dialog class={isSettled ? "sheet" : "sheet opening"} ref={dialog} aria-labelledby={id} onClose={onClose}>
      <h2 id={id} ref={heading} tabIndex={-1}>
        {title}
      </h2>
      {children}
    </dialog>
  );
}
