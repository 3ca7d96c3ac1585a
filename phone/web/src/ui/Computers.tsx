import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Host } from "../client/host";
import type { Phone } from "../client/phone";
import { fromBase64Url } from "../protocol/bytes";
import { checkWords } from "../protocol/keys";
import { Icon } from "./Icon";
import { Text } from "./Text";
import { statusLabel, statusProblem } from "./words";

interface Props {
  phone: Phone;
  onBack(): void;
  onPair(): void;
}

export function Computers({ phone, onBack, onPair }: Props): JSX.Element {
  return (
    <div class="screen">
      <header class="bar">
        <h1 class="brand">
          <Icon name="laptop" />
          Computers
        </h1>
      </header>
      <main class="page">
        <div class="stack grow">
          {phone.hosts.map((host) => (
            <Computer
              key={host.known.card.id}
              host={host}
              onForget={() => void phone.forget(host).catch(console.error)}
            />
          ))}
        </div>
        <div class="stack">
          <button type="button" class="secondary" onClick={onPair}>
            Pair with a code
          </button>
          <button type="button" class="primary" onClick={onBack}>
            Back to inbox
          </button>
        </div>
      </main>
    </div>
  );
}

function Computer({ host, onForget }: { host: Host; onForget(): void }): JSX.Element {
  const [confirming, setConfirming] = useState(false);
  const { known, welcome, status } = host;
  const problem = statusProblem(status, known.card.name);
  const facts = {
    Fleets: welcome && (welcome.fleets.join(", ") || "none"),
    "This phone": welcome && `${welcome.name} (${welcome.device})`,
    Access: welcome && `${Math.max(0, Math.ceil((welcome.expires_at - host.now()) / DAY_MS))} days left`,
    Relay: known.card.routes.find((route) => route.kind === "relay")?.origin.replace("https://", ""),
    Words: checkWords(fromBase64Url(known.card.noise_key), known.key.publicKey),
  };
  return (
    <section class="panel">
      <header>
        <h2>
          <Text of={known.card.name} />
        </h2>
        <span class={`status ${status.is}`}>{statusLabel(status)}</span>
      </header>
      {problem && (
        <p class="quiet">
          {problem.title}. {problem.advice}
        </p>
      )}
      <dl class="facts">
        {Object.entries(facts).map(
          ([label, value]) =>
            value && (
              <div>
                <dt>{label}</dt>
                <dd>
                  <Text of={value} />
                </dd>
              </div>
            ),
        )}
      </dl>
      {confirming ? (
        <>
          <p class="quiet">
            You’ll need a new code to come back. The computer lists this phone until you revoke it there.
          </p>
          <footer>
            <button type="button" class="danger" onClick={onForget}>
              Forget
            </button>
            <button type="button" class="secondary" onClick={() => setConfirming(false)}>
              Keep
            </button>
          </footer>
        </>
      ) : (
        <button type="button" class="plain" onClick={() => setConfirming(true)}>
          Forget this computer
        </button>
      )}
    </section>
  );
}

const DAY_MS = 24 * 60 * 60 * 1000;
