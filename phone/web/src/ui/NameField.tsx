import type { JSX } from "preact";
import { MAX_NAME } from "../generated/protocol";

interface Props {
  label: string;
  name: string;
  onChange(name: string): void;
}

/** Takes a device's name. */
export function NameField({ label, name, onChange }: Props): JSX.Element {
  return (
    <label class="field">
      {label}
      <input
        type="text"
        maxLength={MAX_NAME}
        autocomplete="off"
        value={name}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </label>
  );
}
