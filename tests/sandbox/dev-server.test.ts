import { join } from "node:path";
import { expect, test } from "vitest";
import { button, inApp, pairedPhone, sees } from "../support/browser";
import { ownPackages, registry, sandboxHost } from "../support/sandbox";
import { viteProject } from "../support/web/dev-server";
import { openRun } from "../support/web/follower";
import { keptServerFiles } from "../support/web/server-files";

test("Vite in the sandbox opens on the phone with hot reload, beside the hosts that the run has tried", async () => {
  const { world, host, confined, answer } = await sandboxHost();
  const setTitle = viteProject(world.project);
  const [packages, named] = [ownPackages(), await registry(world, "left-pad", "")];
  await host.run(["sandbox", "allow-read", packages]).all();
  await host.run(["sandbox", "allow-host", named.host]).all();
  const page = await pairedPhone(host);

  // Without CI, Vite exits at the end of its input.
  const script = `curl -s ${named.url}; curl -s http://docs.example.test/; CI=true exec node "$0"`;
  const running = confined(["--", "sh", "-c", script, join(packages, "vite/bin/vite.js")]);
  await answer({ action: { kind: "connect", host: "docs.example.test" } }, "deny");
  await openRun(page, "curl -s");
  await sees(page, "1 site reached, 1 blocked");
  expect(running.stdout).toContain("wicket's sandbox blocked docs.example.test:80");

  await button(page, "Open :5173").tap();
  await button(inApp(page), "0 in the cart").tap();
  await sees(inApp(page), "Paid shipping");
  setTitle("Free shipping");
  await sees(inApp(page), "Free shipping");
  await sees(inApp(page), "1 in the cart");

  await running.stop("SIGTERM");
  await sees(page, "This server has stopped");
  expect(await page.evaluate(keptServerFiles)).toEqual([]);
});
