import type { JSX } from "preact";
import type { Waiting } from "../client/host";
import { GuardedButton } from "./GuardedButton";
import { HoldButton } from "./HoldButton";
import { needsHold } from "./needs-hold";

interface Props {
  waiting: Waiting;
  /** Changes whenever the button may have moved. */
  layout: string;
  verb: string;
  disabled: boolean;
  /** Called within the person's own event, so it may ask for what browsers grant only then. */
  onPress(): void;
}

/** Every way to allow a prompt goes through this, which asks for a tap or a hold. */
export function AllowButton({ waiting, verb, ...rest }: Props): JSX.Element {
  if (needsHold(waiting)) return <HoldButton prompt={waiting.prompt} verb={verb} {...rest} />;
  return (
    <GuardedButton look="primary" {...rest}>
      {verb}
    </GuardedButton>
  );
}
