import type { ComponentChildren, JSX } from "preact";
import { useCallback, useState } from "preact/hooks";
import type { Waiting } from "../../client/host";
import type { Phone } from "../../client/phone";
import type { Answer } from "../../generated/protocol";
import { AlwaysSheet } from "./AlwaysSheet";
import { DenySheet } from "./DenySheet";
import { type Place, PromptCard } from "./PromptCard";

interface Answering {
  /** Call it when buttons may have moved for a reason that `causes` does not cover. It is the screen's `LayoutShift`. */
  moved(): void;
  /** Changes whenever a button may have moved. */
  layout: string;
  card(waiting: Waiting, place: Place): JSX.Element;
  sheet: ComponentChildren;
}

/** The cards and sheets of a screen that shows these prompts. `causes` is whatever else can move a button there. */
export function useAnswering(phone: Phone, shown: Waiting[], ...causes: unknown[]): Answering {
  // With `allow`, the sheet is for allowing always; without, for denying.
  const [chosen, setSheet] = useState<{ waiting: Waiting; allow?: Answer }>();
  const [moves, setMoves] = useState(0);
  const moved = useCallback(() => setMoves((count) => count + 1), []);
  const sheet = chosen && shown.includes(chosen.waiting) ? chosen : undefined;
  const close = (): void => setSheet(undefined);
  // Whatever can move a button, or uncover one, is in here.
  const layout = [
    phone.shifts,
    moves,
    ...causes,
    sheet?.waiting.arrival,
    shown.filter((waiting) => waiting.rejection).length,
    ...phone.ownHosts.map((host) => host.status.is),
  ].join();

  return {
    moved,
    layout,
    card: (waiting, place) => (
      <PromptCard
        key={waiting.arrival}
        waiting={waiting}
        layout={layout}
        namesHost={phone.ownHosts.length > 1}
        place={place}
        onDeny={() => setSheet({ waiting })}
        onAlways={(allow) => setSheet({ waiting, allow })}
      />
    ),
    sheet: sheet?.allow ? (
      <AlwaysSheet waiting={sheet.waiting} allow={sheet.allow} layout={layout} onClose={close} />
    ) : (
      sheet && <DenySheet waiting={sheet.waiting} onClose={close} />
    ),
  };
}
