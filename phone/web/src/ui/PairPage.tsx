import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { MAX_NAME } from "../generated/protocol";
import { type Link, type Mistake, parseCode, parseLink, parseOrigin } from "../protocol/code";
import { Icon } from "./Icon";
import { Page } from "./Page";
import { MISTAKES, pairingFailure } from "./words";

interface Props {
  /** What the page's address holds. */
  link: Link | Mistake;
  pair(link: Link, name: string): Promise<void>;
  onTypeInstead(): void;
  onCancel?: () => void;
}

/** Opening this spends nothing. Pressing Pair does. */
export function PairPage({ link, pair, onTypeInstead, onCancel }: Props): JSX.Element {
  const opened = typeof link === "string" ? undefined : link;
  const [code, setCode] = useState("");
  const [relay, setRelay] = useState("");
  const [name, setName] = useState(usualName);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState(
    link === "ForHost"
      ? MISTAKES.ForHost
      : opened || link === "NoCode"
        ? undefined
        : "That link is damaged. Type the code instead.",
  );
  const ownRelay = useOwnRelay(!opened);

  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    const target = opened ?? typedLink(code, (await ownRelay.known) ? location.origin : relay);
    if (typeof target === "string") return setFailure(MISTAKES[target]);
    setFailure(undefined);
    setBusy(true);
    await pair(target, name).catch((error: unknown) => setFailure(pairingFailure(error)));
    setBusy(false);
  };

  const lead = opened ? (
    "It will show your agents’ questions and let you answer them. Only pair with a code from your own computer."
  ) : (
    <>
      Run <code>wicket pair</code> on your computer. Scan its QR with the camera, or type its code here.
    </>
  );
  return (
    <Page icon="gate" title="Pair this phone" lead={lead}>
      <form class="stack" onSubmit={submit}>
        {opened && opened.relay !== location.origin && (
          <p class="quiet">
            This link pairs through the relay <strong>{opened.relay.replace("https://", "")}</strong>
          </p>
        )}
        {isSafariTab() && (
          <p class="alert">
            <Icon name="warning" />
            Safari and the Home Screen keep separate pairings. To use wicket from there, first choose Share, then Add to
            Home Screen, and type the code in that app.
          </p>
        )}
        {!opened && (
          <label class="field">
            Code
            <input
              type="text"
              class="code-input"
              placeholder="XXXX-XXXX-XXXX"
              {...VERBATIM}
              autocapitalize="characters"
              value={code}
              onInput={(event) => setCode(event.currentTarget.value)}
            />
          </label>
        )}
        {!opened && ownRelay.absent && (
          <label class="field">
            Relay
            <input
              type="text"
              inputMode="url"
              placeholder="relay.example.com"
              {...VERBATIM}
              autocapitalize="none"
              value={relay}
              onInput={(event) => setRelay(event.currentTarget.value)}
            />
          </label>
        )}
        <label class="field">
          Name of this phone
          <input
            type="text"
            maxLength={MAX_NAME}
            autocomplete="off"
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
        </label>
        {failure && (
          <p class="alert bad" role="alert">
            <Icon name="warning" />
            {failure}
          </p>
        )}
        <button type="submit" class="primary" disabled={busy}>
          {busy ? "Pairing…" : "Pair"}
        </button>
        {opened && failure && (
          <button type="button" class="plain" onClick={onTypeInstead}>
            Type a new code
          </button>
        )}
        {onCancel && (
          <button type="button" class="plain" disabled={busy} onClick={onCancel}>
            Not now
          </button>
        )}
      </form>
    </Page>
  );
}

/** A whole link may be pasted in place of the code. */
function typedLink(text: string, relayText: string): Link | Mistake {
  if (/[/#]/.test(text)) return parseLink(text);
  const [code, relay] = [parseCode(text), parseOrigin(relayText)];
  if (typeof code === "string") return code;
  return relay ? { code, relay } : "Route";
}

/** Whether a relay served this page. A code says nothing of where its host waits, so elsewhere the person must. */
function useOwnRelay(needed: boolean): { known: Promise<boolean>; absent: boolean } {
  const [absent, setAbsent] = useState(false);
  const [known] = useState(async () => {
    const info: unknown =
      needed &&
      (await fetch("/v1/info")
        .then((response) => response.json())
        .catch(() => undefined));
    return typeof info === "object" && info !== null && "relay" in info && info.relay === "wicket";
  });
  useEffect(() => void known.then((isRelay) => setAbsent(!isRelay)), [known]);
  return { known, absent };
}

function usualName(): string {
  const kind = /iPhone|iPad|Android/.exec(navigator.userAgent)?.[0] ?? "Browser";
  return kind === "Android" ? "Android phone" : kind;
}

/** Only iOS has this property, and it is true in an installed app. */
function isSafariTab(): boolean {
  return "standalone" in navigator && navigator.standalone === false && navigator.maxTouchPoints > 0;
}

const VERBATIM = { autocomplete: "off", autocorrect: "off", spellcheck: false } as const;
