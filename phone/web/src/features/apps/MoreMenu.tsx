import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon, type IconName } from "../../components/Icon";

/** The bar's menu. It is no `Sheet`, whose history entry would land among the app's own. */
export function MoreMenu({ children }: { children: ComponentChildren }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isOpen, setOpen] = useState(false);
  useLayoutEffect(() => dialog.current?.showModal(), [isOpen]);
  return (
    <>
      <button type="button" class="menu-button" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <Icon name="menu" />
        More
      </button>
      {isOpen && (
        // biome-ignore lint/a11y/useKeyWithClickEvents: Escape closes a dialog by itself.
        <dialog
          class="menu"
          ref={dialog}
          aria-label="More"
          onClick={({ target }) => target === dialog.current && dialog.current?.close()}
          onClose={() => setOpen(false)}
        >
          {children}
        </dialog>
      )}
    </>
  );
}

interface ItemProps {
  icon: IconName;
  /** For an entry that shows its outcome in the menu. */
  staysOpen?: boolean;
  onPress(): void;
  children: ComponentChildren;
}

export function MenuItem({ icon, staysOpen, onPress, children }: ItemProps): JSX.Element {
  const press = ({ currentTarget }: { currentTarget: HTMLElement }): void => {
    if (!staysOpen) currentTarget.closest("dialog")?.close();
    onPress();
  };
  return (
    <button type="button" class="menu-item" aria-live={staysOpen ? "polite" : undefined} onClick={press}>
      <Icon name={icon} />
      {children}
    </button>
  );
}
