/** The headers of every response that the worker makes. An app's own can only add to the restrictions. */

import { ONLINE_ORIGINS, POOL, SHIM_PATH, WEB_ORIGINS } from "../../src/apps/origins";
import { MAX_NETWORK } from "../../src/generated/protocol";

export interface Confinement {
  origin: string;
  outside: string[];
  /** That of the shim's tag. */
  nonce?: string;
}

/** An app can forge what its worker is told, so on a closed origin `told` counts for nothing. */
export function outsideOrigins(origin: string, told: string[]): string[] {
  if (!ONLINE_ORIGINS.includes(origin)) return [];
  // Without the scheme, since a policy's http: also allows https:.
  const own = [...WEB_ORIGINS, ...POOL].map((origin) => new URL(origin).host);
  return told.slice(0, MAX_NETWORK).filter((given) => {
    if (!/^https?:\/\/([a-z0-9.-]+|\[::1\])(:\d+)?$/.test(given)) return false;
    try {
      return new URL(given).origin === given && !own.includes(new URL(given).host);
    } catch {
      return false;
    }
  });
}

export function confine(given: [string, string][], confinement: Confinement): Headers {
  const headers = new Headers();
  const policies = [wicketsPolicy(confinement)];
  for (const [name, value] of given) {
    const lower = name.toLowerCase();
    if (lower === POLICY) policies.push(...value.split(",").map((policy) => appsPolicy(policy, confinement)));
    else if (!DROPPED.test(lower)) headers.append(name, value);
  }
  headers.set(POLICY, policies.filter(Boolean).join(", "));
  // The referrer is how the worker tells the app's navigations from another site's.
  headers.set("referrer-policy", "same-origin");
  headers.set("x-dns-prefetch-control", "off");
  headers.set("origin-agent-cluster", "?1");
  return headers;
}

function wicketsPolicy({ origin, outside }: Confinement): string {
  const sockets = outside.map((origin) => origin.replace(/^http/, "ws"));
  const directives = [
    ["default-src", "'self'", "data:", "blob:", "'unsafe-inline'", "'unsafe-eval'", ...outside],
    // 'self' would let a WebSocket that the shim does not see reach whoever serves the pool.
    ["connect-src", origin, "data:", "blob:", ...outside, ...sockets],
    ["form-action", "'self'", ...outside],
    // Their requests never come to a worker.
    ["object-src", "'none'"],
    ["frame-ancestors", "'self'", ...WEB_ORIGINS],
  ];
  return directives.map((words) => words.join(" ")).join("; ");
}

/** The app's policy, less what forbids the frame or sends reports out, and with room for the shim. */
function appsPolicy(policy: string, { origin, nonce }: Confinement): string {
  const directives = policy
    .split(";")
    .map((directive) => directive.trim().split(/\s+/))
    .filter(([name]) => name && !DROPPED_DIRECTIVES.includes(name.toLowerCase()));
  const scripts = ["script-src-elem", "script-src", "default-src"]
    .map((wanted) => directives.find(([name]) => name?.toLowerCase() === wanted))
    .find(Boolean);
  // 'strict-dynamic' ignores addresses. Anywhere else, a nonce would switch off the app's 'unsafe-inline'.
  const isStrict = scripts?.some((source) => source.toLowerCase() === "'strict-dynamic'");
  scripts?.push(isStrict ? `'nonce-${nonce}'` : origin + SHIM_PATH);
  return directives
    .map((words) => (words === scripts ? words.filter((word) => word.toLowerCase() !== "'none'") : words).join(" "))
    .join("; ");
}

const POLICY = "content-security-policy";
const DROPPED_DIRECTIVES = ["frame-ancestors", "report-uri", "report-to", "upgrade-insecure-requests"];

/** These forbid the frame, part it from its boot page, or make the browser send requests that no policy covers. */
const DROPPED = new RegExp(
  `^(${[
    "x-frame-options",
    "cross-origin-(opener|embedder)-policy",
    "document-isolation-policy",
    "clear-site-data",
    ".*-report-only",
    "report-to",
    "reporting-endpoints",
    "nel",
    "attribution-reporting-.*",
    "speculation-rules",
    "alt-svc",
  ].join("|")})$`,
);
