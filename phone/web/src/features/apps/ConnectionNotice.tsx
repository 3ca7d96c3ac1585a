import type { JSX } from "preact";
import type { Tile } from "../../client/phone";
import { hostProblem } from "../../text/status";

/** Says, above an open app, that its computer cannot be reached. */
export function ConnectionNotice({ host }: Tile): JSX.Element | null {
  const problem = hostProblem(host);
  return problem ? (
    <p class="alert" role="status">
      {problem.title}
    </p>
  ) : null;
}
