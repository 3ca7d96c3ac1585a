import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Phone } from "../../client/phone";
import type { ListedApp } from "../../generated/protocol";
import { replaceFragment, route } from "../../router";
import { AppScreen } from "./AppScreen";
import { useSharedOrigin } from "./use-shared-origin";

/** An app that an agent has proposed, for as long as its prompt waits. */
export function PreviewPage({ phone }: { phone: Phone }): JSX.Element | null {
  const address = route.value.run;
  const host = phone.ownHosts.find(({ id }) => id === address?.host);
  const action = host?.waiting.get(address?.id ?? "")?.prompt.request.action;
  const name = `proposal/${address?.id}`;
  const hasEnded = action?.kind !== "deploy" && host?.status.is !== "connecting";
  const toInbox = (): void => replaceFragment("");
  useLayoutEffect(() => void (hasEnded && toInbox()), [hasEnded]);
  useSharedOrigin(name);
  if (!host || action?.kind !== "deploy") return null;

  const app: ListedApp = {
    name,
    id: name,
    version: "",
    title: action.app,
    icon: null,
    access: "interact",
    network: [],
    channel_v2: true,
  };
  return <AppScreen host={host} app={app} kind="Preview · Not deployed" onBack={toInbox} />;
}
