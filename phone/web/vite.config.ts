import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build, defineConfig, type Plugin } from "vite";
import { offlineShell } from "./shell-plugin.ts";

const target = ["safari16", "chrome111", "firefox115"];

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

/** Nothing is preloaded, yet Vite would put its whole helper for that into the first load. */
function plainImports(): Plugin {
  return {
    name: "plain-imports",
    apply: "build",
    enforce: "pre",
    transform: (_, id) =>
      id.includes("vite/preload-helper") ? "export const __vitePreload = (load) => load();" : null,
  };
}

async function classicScript(entry: string, define: Record<string, string> = {}): Promise<string> {
  const input = fileURLToPath(new URL(entry, import.meta.url));
  const built = await build({
    configFile: false,
    publicDir: false,
    logLevel: "warn",
    define,
    build: { target, write: false, modulePreload: false, rolldownOptions: { input, output: { format: "iife" } } },
  });
  if (!("output" in built)) throw new Error(`${input} did not build to one script`);
  return built.output[0].code;
}

/** The scripts of an app origin. Each is one classic script, since a worker and a parser-blocking shim need that. */
function appOriginScripts(): Plugin {
  return {
    name: "app-origin-scripts",
    apply: "build",
    async generateBundle() {
      const read = (name: string) => readFileSync(new URL(`public/apps/${name}`, import.meta.url), "utf8");
      const [boot, shim] = [await classicScript("apps/boot/main.ts"), await classicScript("apps/shim/main.ts")];
      // The list of frames may be filled in as 'none', whose quotes would end a string in the script.
      const headers = read("_headers").replace("__WICKET_WEB_FRAMES__", "__WICKET_WEB_ORIGINS__");
      const builtIn = { boot, shim, page: read("wicket-boot.html"), headers };
      const worker = await classicScript("apps/worker/main.ts", { __BUILT_IN__: JSON.stringify(builtIn) });
      for (const [name, source] of Object.entries({ boot, worker, shim })) {
        this.emitFile({ type: "asset", fileName: `apps/wicket-${name}.js`, source });
      }
    },
  };
}

/** The page fetches the wasm by name, and Vite's list of licences knows nothing of the crates in it. */
function irohWasm(): Plugin {
  // The only copy is in dist, where scripts/build-wasm puts it, so it is read before Vite empties that folder.
  const wasm = readFileSync(new URL("dist/iroh.wasm", import.meta.url));
  return {
    name: "iroh-wasm",
    apply: "build",
    generateBundle() {
      this.emitFile({ type: "asset", fileName: "iroh.wasm", source: wasm });
      const crates = readFileSync(new URL("../wasm/generated/licenses.txt", import.meta.url), "utf8");
      const source = `iroh.wasm is built from these Rust crates, whose sources hold their licences' texts.\n\n${crates}`;
      this.emitFile({ type: "asset", fileName: "iroh-licenses.txt", source });
    },
  };
}

export default defineConfig({
  base: "./",
  plugins: [
    policyInPage(),
    plainImports(),
    appOriginScripts(),
    irohWasm(),
    offlineShell(() => classicScript("shell/main.ts")),
  ],
  build: {
    target,
    modulePreload: false,
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    // Fixed names, because the bundle is committed and the binary embeds it by name.
    rolldownOptions: {
      output: {
        entryFileNames: "app.js",
        chunkFileNames: "[name].js",
        assetFileNames: "app[extname]",
      },
    },
  },
});
