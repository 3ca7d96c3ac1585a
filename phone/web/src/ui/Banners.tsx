import type { JSX } from "preact";
import type { Host } from "../client/host";
import type { Phone } from "../client/phone";
import { EXPIRY_WARNING_MS } from "../generated/protocol";
import { visible } from "../protocol/text";
import { Icon, type IconName } from "./Icon";
import { daysLeft, statusProblem } from "./words";

export interface Banner {
  icon: IconName;
  title: string;
  advice: string;
  /** News can be dismissed. A state cannot. */
  isNews?: boolean;
}

/** What stands above the inbox. Hosts share a banner, so that eight of them leave room for a prompt. */
export function bannersOf(phone: Phone, hasPrompts: boolean): Banner[] {
  const banners: Banner[] = [];
  if (phone.revoked) {
    const title = phone.revoked.byItself ? "This phone signed out of a computer" : "A computer revoked this phone";
    banners.push({ icon: "lock", title, advice: "Its prompts and key were removed from here.", isNews: true });
  }
  if (phone.unlinked) {
    const title = `${visible(phone.unlinked)} was unlinked`;
    banners.push({ icon: "laptop", title, advice: "This phone has forgotten it.", isNews: true });
  }

  const troubled = phone.ownHosts.filter((host) => statusProblem(host.status, ""));
  const problem = troubled[0] && statusProblem(troubled[0].status, troubled[0].known.card.name);
  if (problem && (hasPrompts || phone.ownHosts.length > 1)) {
    const title = troubled.length > 1 ? `Not connected to ${names(troubled)}` : problem.title;
    banners.push({ icon: "warning", title, advice: "What you see may be out of date." });
  }

  const left = (host: Host): number => (host.welcome?.expires_at ?? Number.POSITIVE_INFINITY) - host.now();
  const ending = phone.ownHosts.filter((host) => host.status.is === "online" && left(host) <= EXPIRY_WARNING_MS);
  if (ending[0]) {
    const title = `${daysLeft(Math.min(...ending.map(left)))} on ${names(ending)}`;
    const advice = `To keep access, run “wicket renew ${visible(ending[0].welcome?.device ?? "")}” on your computer.`;
    banners.push({ icon: "warning", title, advice });
  }
  return banners;
}

export function Banners({ of, onDismiss }: { of: Banner[]; onDismiss(): void }): JSX.Element {
  return (
    <>
      {of.map(({ icon, title, advice, isNews }) => (
        <div class="banner" role={isNews ? "alert" : "status"}>
          <Icon name={icon} />
          <p>
            <strong>{title}</strong>
            {advice}
          </p>
          {isNews && (
            <button type="button" class="plain" aria-label="Dismiss" onClick={onDismiss}>
              <Icon name="cross" />
            </button>
          )}
        </div>
      ))}
    </>
  );
}

export function names(hosts: Host[]): string {
  return hosts.length > MAX_NAMED
    ? `${hosts.length} computers`
    : hosts.map((host) => visible(host.known.card.name)).join(" and ");
}

const MAX_NAMED = 2;
