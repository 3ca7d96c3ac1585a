/** An app's `tel:` and `mailto:` links. wicket follows only a link that it has built itself, from what it shows. */

export interface Contact {
  kind: "call" | "email";
  /** The number, or the addresses. Only ASCII. */
  shown: string;
  subject?: string;
  body?: string;
  href: string;
}

export function parseContact(url: string): Contact | undefined {
  const [, scheme = "", target = "", query = ""] = /^(tel|mailto):([^?]*)(?:\?(.*))?$/i.exec(url) ?? [];
  try {
    if (scheme.toLowerCase() === "tel") return parseCall(decodeURIComponent(target).trim());
    return scheme ? parseEmail(decodeURIComponent(target), query) : undefined;
  } catch {
    // A broken percent-encoding, or half of a surrogate pair.
    return undefined;
  }
}

/** No * or #, with which a number can change a phone's settings. */
function parseCall(number: string): Contact | undefined {
  if (number.length > MAX_NUMBER || !/^\+?[\d ()./-]+$/.test(number) || !/\d/.test(number)) return undefined;
  return { kind: "call", shown: number, href: `tel:${number.replace(/[^\d+]/g, "")}` };
}

/** Other fields are dropped: they could add hidden recipients, or attach a file. */
function parseEmail(list: string, query: string): Contact | undefined {
  const addresses = list.split(",").map((address) => address.trim());
  const isPlain = (address: string): boolean => address.length <= MAX_ADDRESS && ADDRESS.test(address);
  if (addresses.length > MAX_RECIPIENTS || !addresses.every(isPlain)) return undefined;
  // In a mailto link, a plus is no space.
  const fields = new URLSearchParams(query.replaceAll("+", "%2B"));
  const subject = fields.get("subject")?.replace(/\p{Cc}/gu, " ") || undefined;
  const body = fields.get("body") || undefined;
  const kept = Object.entries({ subject, body }).flatMap(([name, text]) =>
    text ? [`${name}=${encodeURIComponent(text)}`] : [],
  );
  const href = `mailto:${addresses.join(",")}${kept.length > 0 ? `?${kept.join("&")}` : ""}`;
  return { kind: "email", shown: addresses.join(", "), subject, body, href };
}

/** The longest number has 15 digits. This leaves room for the marks between them. */
const MAX_NUMBER = 32;
/** SMTP's limit. */
const MAX_ADDRESS = 254;
/** Few enough to read. */
const MAX_RECIPIENTS = 5;
const ADDRESS = /^[\w.+'-]+@[a-z\d.-]+$/i;
