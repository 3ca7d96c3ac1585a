import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

/** Repeats the policy in the page itself, for static hosts that send no headers. */
function policyInPage(): Plugin {
  const headers = readFileSync(new URL("public/_headers", import.meta.url), "utf8");
  // A page cannot set frame-ancestors for itself, so the app also refuses to start in a frame.
  const content = /content-security-policy: (.*); frame-ancestors/.exec(headers)?.[1];
  if (!content) throw new Error("public/_headers has no content-security-policy");
  const meta = `<meta http-equiv="Content-Security-Policy" content="${content}" />`;
  return {
    name: "policy-in-page",
    apply: "build",
    transformIndexHtml: (html) => html.replace(/<meta charset[^>]*>/, (charset) => `${charset}\n    ${meta}`),
  };
}

export default defineConfig({
  base: "./",
  plugins: [policyInPage()],
  build: {
    target: ["safari16", "chrome111", "firefox115"],
    modulePreload: false,
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    // Fixed names, because the bundle is committed and the binary embeds it by name.
    rolldownOptions: { output: { entryFileNames: "app.js", assetFileNames: "app[extname]" } },
  },
});
