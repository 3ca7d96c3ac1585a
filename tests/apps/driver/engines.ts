import { createServer } from "node:net";
import { vi } from "vitest";
import { COSTLY_FEATURES, chromiumPath, NO_GPU } from "../../support/chromium";
import { freePort, listen } from "../../support/ports";
import { onPath } from "../../support/process";
import { tool } from "../../support/tools";
import type { World } from "../../support/world";
import { Session } from "./webdriver";

interface Setting {
  world: World;
  port: number;
  env: Record<string, string>;
  /** The host and port of a proxy that serves nothing. */
  proxy: string;
  /** More arguments for Chromium. */
  flags: string[];
}

/** Each starts its driver on the port, and gives the capabilities to ask of it. */
const ENGINES = { chromium, firefox, webkit };

export type Engine = keyof typeof ENGINES;

export const BROWSERS = (process.env.WICKET_BROWSERS || "chromium").split(",").map((name) => {
  if (!Object.hasOwn(ENGINES, name)) throw new Error(`WICKET_BROWSERS: ${name} is none of ${Object.keys(ENGINES)}`);
  return name as Engine;
});

/** Starts a browser with an empty profile. Whatever it sends beyond loopback goes to a proxy that hangs up. */
export async function launch(world: World, engine: Engine, flags: string[] = []) {
  // Now and then WebKit's driver never answers the request for a session.
  for (let spare = engine === "webkit" ? 3 : 0; spare > 0; spare--) {
    try {
      return await launchOnce(world, engine, flags, 10_000);
    } catch (fault) {
      if ((fault as Error).name !== "TimeoutError") throw fault;
    }
  }
  return launchOnce(world, engine, flags, 45_000);
}

async function launchOnce(world: World, engine: Engine, flags: string[], timeout: number) {
  const proxy = `127.0.0.1:${await listen(createServer((socket) => socket.destroy()))}`;
  const port = await freePort();
  const env = { HOME: world.folder(`browser-${port}`), PATH: process.env.PATH ?? "" };
  const capabilities = await ENGINES[engine]({ world, port, env, proxy, flags });
  const driver = `http://127.0.0.1:${port}`;
  await vi.waitFor(() => fetch(`${driver}/status`), 30_000);
  return Session.start(
    driver,
    {
      // WebKit's driver can miss the event that it would wait for, and then never answers.
      pageLoadStrategy: "none",
      timeouts: { script: 60_000 },
      ...capabilities,
    },
    timeout,
  );
}

function chromium({ world, port, env, proxy, flags }: Setting) {
  world.spawn(onPath("chromedriver"), [`--port=${port}`], { env });
  const args = [
    "--headless",
    // Its sandbox refuses root, and most containers.
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-component-update",
    `--disable-features=${COSTLY_FEATURES}`,
    ...NO_GPU,
    `--proxy-server=${proxy}`,
    "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    ...flags,
  ];
  return { "goog:chromeOptions": { binary: chromiumPath(), args } };
}

const QUIET_FIREFOX = {
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.region.network.url": "",
  "browser.safebrowsing.downloads.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  // Names under localhost need no resolver.
  "network.dns.disabled": true,
  // Otherwise Firefox goes round a proxy that fails.
  "network.proxy.allow_bypass": false,
  "network.proxy.failover_direct": false,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
};

function firefox({ world, port, env, proxy }: Setting) {
  world.spawn(tool("geckodriver"), [`--port=${port}`, "--websocket-port=0"], {
    // Release builds ignore the preference for remote settings without this.
    env: { ...env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
  });
  return {
    proxy: { proxyType: "manual", httpProxy: proxy, sslProxy: proxy },
    "moz:firefoxOptions": { binary: onPath("firefox-esr", "firefox"), args: ["-headless"], prefs: QUIET_FIREFOX },
  };
}

async function webkit({ world, port, env, proxy }: Setting) {
  const screen = world.spawn(onPath("Xvfb"), ["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x1024x24"]);
  const DISPLAY = `:${await screen.next()}`;
  world.spawn(onPath("WebKitWebDriver"), [`--port=${port}`], {
    env: { ...env, DISPLAY, NO_AT_BRIDGE: "1", GSETTINGS_BACKEND: "memory" },
  });
  return {
    proxy: { proxyType: "manual", httpProxy: proxy, sslProxy: proxy, noProxy: ["localhost", "127.0.0.1"] },
  };
}
