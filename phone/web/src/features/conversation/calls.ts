/** Puts a tool call into one line, and makes its output readable. */

import type { ItemOf } from "../../client/runs/rows";
import type { Action } from "../../generated/protocol";
import { wording } from "../prompts/text";

export interface Gist {
  /** None for a command, which speaks for itself. */
  verb?: string;
  subject: string;
  /** Whether the line shows all of the call, however narrow the screen. */
  isWhole: boolean;
}

/** Paths within `folder` are given from there. */
export function gistOf({ tool, action, cut }: ItemOf<"call">, folder: string): Gist {
  const short = (path: string) => (path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path);
  const gist = (verb: string | undefined, subject: string, isWhole = false): Gist => {
    return { verb, subject: [...subject.slice(0, 2 * MAX_GIST)].slice(0, MAX_GIST).join(""), isWhole };
  };
  switch (action.kind) {
    case "command":
      return gist(undefined, action.command, cut === 0 && ONE_SHORT_LINE.test(action.command));
    case "edit":
      return gist(action.creates ? "Create" : "Edit", short(action.path));
    case "patch":
      return gist("Edit", action.files.map(({ path }) => short(path)).join(", "));
    case "tool":
      return gist(action.name.replace(/^mcp__(.+?)__/s, "$1: ").slice(0, MAX_GIST), short(mainInput(action.input)));
    default:
      return gist(tool.slice(0, MAX_GIST), wording(action).gist);
  }
}

/** Nothing for a call that is no edit. */
export function diffOf(action: Action): string | undefined {
  if (action.kind === "patch") return action.files.map(({ diff }) => diff).join("\n");
  return action.kind === "edit" ? action.diff : undefined;
}

export function countLines(diff?: string): { lines: number; added: number; removed: number } | undefined {
  if (diff === undefined) return undefined;
  const lines = diff.split("\n");
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return { lines: lines.length, added: count("+"), removed: count("-") };
}

/** Drops colours, which would each be shown as a mark. Every other control character stays, and is marked. */
export function plainOutput(output: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: It is the escape character that begins a colour.
  const uncoloured = output.replace(/\x1b\[[\d;]{0,32}m/g, "");
  const lines = uncoloured.split(/\r?\n/);
  while (lines.at(-1) === "") lines.pop();
  return lines.join("\n");
}

/** The field of a tool's input that best tells one call from another. */
function mainInput(input: string): string {
  try {
    const fields: Record<string, unknown> = JSON.parse(input);
    const values = [...TELLING_FIELDS.map((name) => fields[name]), ...Object.values(fields)];
    return values.find((value) => typeof value === "string") ?? "";
  } catch {
    // It may have been cut.
    return "";
  }
}

const TELLING_FIELDS = ["pattern", "query", "file_path", "filePath", "path", "description"];
/** In characters: more than its two lines hold. */
const MAX_GIST = 200;
const ONE_SHORT_LINE = /^[ -~]{0,24}$/;
