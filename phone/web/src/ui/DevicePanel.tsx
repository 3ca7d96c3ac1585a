import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ListedDevice } from "../generated/protocol";
import { Facts } from "./Facts";
import { Icon } from "./Icon";
import { NameField } from "./NameField";
import { Text } from "./Text";
import { useFocus } from "./use-focus";
import { ago, day, daysLeft } from "./words";

interface Props {
  device: ListedDevice;
  isOwn: boolean;
  /** On a host's clock. */
  now: number;
  /** Whether a computer has to be online to be told. */
  needsComputer: boolean;
  /** Unset while no host is connected. */
  onRename?: (name: string) => void;
  /** If it works, this panel goes away. */
  onRevoke(): Promise<void>;
}

export function DevicePanel({ device, isOwn, now, needsComputer, onRename, onRevoke }: Props): JSX.Element {
  const [step, setStep] = useState<"showing" | "renaming" | "confirming" | "revoking" | "failed">("showing");
  const [name, setName] = useState(device.name);
  const panel = useRef<HTMLElement>(null);
  useFocus(panel, step);
  useEffect(() => {
    if (step !== "showing") panel.current?.scrollIntoView({ block: "nearest" });
  }, [step]);
  const isGuest = device.person !== "owner";
  const facts = {
    Person: isGuest ? `${device.person} (guest)` : "Owner",
    Fleets: isGuest ? undefined : [...device.fleets].sort().join(", ") || "none",
    Paired: day(device.paired_at),
    "Last seen": device.last_seen === null ? "never" : ago(now - device.last_seen),
    Access: device.standing === "active" ? daysLeft(device.expires_at - now) : STANDINGS[device.standing],
    ID: device.id,
  };
  const revoke = (): void => {
    setStep("revoking");
    void onRevoke().then(() => setStep("failed"));
  };
  const rename = (event: Event): void => {
    event.preventDefault();
    onRename?.(name.trim());
    setStep("showing");
  };
  const startRenaming = (): void => {
    setName(device.name);
    setStep("renaming");
  };
  const verb = isOwn ? "Sign out" : "Revoke";
  const cancel = (
    <button type="button" class="secondary" onClick={() => setStep("showing")}>
      Cancel
    </button>
  );

  return (
    <section class="panel" aria-label={device.name} ref={panel} tabIndex={-1}>
      <header>
        <h2>
          <Text of={device.name} />
        </h2>
        {isOwn && <span class="status online">This phone</span>}
      </header>
      <Facts of={facts} />
      {step === "showing" && (
        <footer class="slim">
          <button type="button" class="secondary" disabled={!onRename} onClick={startRenaming}>
            Rename
          </button>
          <button type="button" class="secondary bad" onClick={() => setStep("confirming")}>
            {verb}…
          </button>
        </footer>
      )}
      {step === "renaming" && (
        <form class="stack" onSubmit={rename}>
          <NameField label="New name" name={name} onChange={setName} />
          <footer class="slim">
            {cancel}
            <button type="submit" class="primary" disabled={!onRename || !name.trim()}>
              Save
            </button>
          </footer>
        </form>
      )}
      {step !== "showing" && step !== "renaming" && (
        <>
          <p class={step === "failed" ? "alert bad" : "alert"} role="alert">
            <Icon name="warning" />
            {step === "failed"
              ? `Not every computer could be told. Check this phone’s network${needsComputer ? " and that they are online" : ""}, and try again.`
              : `${isOwn ? "This phone" : "It"} will be shut out of every computer. Coming back takes a new code.`}
          </p>
          {/* Cancel lies where the first tap was, so that a double tap revokes nothing. */}
          <footer class="slim">
            <button type="button" class="danger" disabled={step === "revoking"} onClick={revoke}>
              {verb}
            </button>
            {cancel}
          </footer>
        </>
      )}
    </section>
  );
}

const STANDINGS = { suspended: "suspended", expired: "expired", revoked: "revoked", signed_out: "signed out" };
