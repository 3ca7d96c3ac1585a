import type { JSX } from "preact";
import { useId } from "preact/hooks";
import type { Tile } from "../../client/phone";
import { Text } from "../../components/Text";
import type { ListedApp } from "../../generated/protocol";
import { hostProblem } from "../../text/host-problem";
import { opensFromCopy, unsentNote } from "./copy-text";
import { useHeadStart } from "./use-head-start";

interface Props {
  tiles: Tile[];
  namesHosts: boolean;
  onOpen(tile: Tile): void;
}

export function Tiles({ tiles, namesHosts, onOpen }: Props): JSX.Element {
  useHeadStart(tiles);
  return (
    <div class="tiles">
      {tiles.map((tile) => (
        <AppTile
          key={`${tile.host.id} ${tile.app.name}`}
          {...tile}
          namesHost={namesHosts}
          onOpen={() => onOpen(tile)}
        />
      ))}
    </div>
  );
}

function AppTile({ host, app, namesHost, onOpen }: Tile & { namesHost: boolean; onOpen(): void }): JSX.Element {
  const notes = useId();
  const isAway = hostProblem(host) !== undefined && !opensFromCopy({ host, app });
  const unsent = unsentNote({ host, app });
  return (
    <button type="button" class={isAway ? "tile resting" : "tile"} aria-describedby={notes} onClick={onOpen}>
      <Picture of={app} />
      <strong>
        <Text of={app.title} />
      </strong>
      <span class="notes" id={notes} aria-hidden="true">
        {namesHost && <Text of={host.known.card.name} />}
        {app.access === "view" && <span>View only</span>}
        {isAway && <span>Not available now</span>}
        {unsent && <span>{unsent}</span>}
      </span>
    </button>
  );
}

/** An emoji is joined by characters that `Text` would mark, so this text is only isolated and clipped. */
function Picture({ of: { icon, title } }: { of: ListedApp }): JSX.Element {
  if (icon?.kind === "image") return <img class="picture" src={icon.url} alt="" />;
  return (
    <bdi class="picture" aria-hidden="true">
      {icon?.kind === "text" ? icon.text : [...title][0]?.toUpperCase()}
    </bdi>
  );
}
