import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Phone } from "../client/phone";
import type { Revocation } from "../client/revocations";
import { Aftermath } from "./Aftermath";
import { DevicePanel } from "./DevicePanel";
import { Icon } from "./Icon";
import { ListPage } from "./ListPage";
import { ProgressList, verdict } from "./ProgressList";
import { Text } from "./Text";
import { useFocus } from "./use-focus";

export function Devices({ phone, onBack }: { phone: Phone; onBack(): void }): JSX.Element {
  useEffect(() => {
    phone.refreshDevices();
    const timer = setInterval(() => phone.refreshDevices(), REFRESH_MS);
    return () => clearInterval(timer);
  }, [phone]);
  const online = phone.ownHosts.find((host) => host.status.is === "online");
  return (
    <ListPage icon="phone" title="Devices" onBack={onBack}>
      {phone.revocations.all.map((revocation) => (
        <Revoking key={revocation.device.key} phone={phone} revocation={revocation} />
      ))}
      {!online && (
        <p class="alert">
          <Icon name="warning" />
          No computer is connected, so this list may be out of date. You can still revoke.
        </p>
      )}
      {phone.devices().map((device) => (
        <DevicePanel
          key={device.key}
          device={device}
          isOwn={phone.is(device)}
          now={online?.now() ?? Date.now()}
          needsComputer={phone.hosts.some((host) => !host.hasMailbox)}
          onRename={online && ((name) => void phone.rename(device, name))}
          onRevoke={async () => (phone.is(device) ? phone.signOut() : phone.revocations.start(device))}
        />
      ))}
    </ListPage>
  );
}

function Revoking({ phone, revocation }: { phone: Phone; revocation: Revocation }): JSX.Element {
  const panel = useRef<HTMLElement>(null);
  useEffect(() => panel.current?.scrollIntoView({ block: "nearest" }), []);
  useFocus(panel);
  const lines = phone.revocations.progress(revocation);
  const open = verdict(lines);
  return (
    <section class="panel" ref={panel} tabIndex={-1}>
      <h2>
        {open ? "Revoking " : "Revoked "}
        <Text of={revocation.device.name} />
      </h2>
      <ProgressList lines={lines} />
      <p class="quiet" role="status">
        {open ?? "Every linked computer has confirmed it. That device can never connect again."}
      </p>
      <Aftermath
        hosts={phone.ownHosts}
        of={revocation.aftermaths}
        onRemove={() => phone.revocations.removeRules(revocation)}
      />
    </section>
  );
}

const REFRESH_MS = 30_000;
