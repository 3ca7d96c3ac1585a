import { cpSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { button, inApp, pairedPhone, sees } from "../../support/browser";
import { tool } from "../../support/tools";
import { ROOT, World } from "../../support/world";

const STOCK = join(ROOT, "tests/apps/stock");
const SQLITE = "node_modules/node-sqlite3-wasm";

const SERVERS = [
  { name: "Flask", command: ["python", "flask_notes.py"], program: () => tool("python"), packages: [] },
  { name: "Node", command: ["node", "node-notes.cjs"], program: () => process.execPath, packages: [SQLITE] },
];

test.for(SERVERS)("a $name app with SQLite runs confined and unchanged", async ({ command, program, packages }) => {
  const world = new World();
  const [host, folder, file] = [await world.host(), world.folder("notes"), command[1] ?? ""];
  cpSync(join(STOCK, file), join(folder, file));
  for (const name of packages) cpSync(join(ROOT, "tests/apps", name), join(folder, name), { recursive: true });
  const deploy = (title: string) => {
    writeFileSync(join(folder, "app.toml"), `title = "${title}"\n[server]\ncommand = ${JSON.stringify(command)}\n`);
    // As in a shell where the virtual environment is active. The daemon has neither program on its PATH.
    const env = { PATH: `${dirname(program())}:/usr/bin:/bin` };
    return host.run(["app", "deploy", "notes", folder, "--yes"], { env }).all();
  };
  expect(await deploy("Notes")).toMatchObject([{ kind: "server", server: "idle" }]);

  const page = await pairedPhone(host);
  await button(page, "Apps").tap();
  await button(page, "Notes").tap();
  await inApp(page).getByLabel("Note").fill("Dinner at six");
  await button(inApp(page), "Add").tap();
  await sees(inApp(page), "Noted: Dinner at six");

  await host.daemon?.stop();
  await host.up();
  await deploy("Our notes");
  await sees(page.getByRole("banner"), "Our notes");
  await inApp(page).getByLabel("Note").fill("Bring wine");
  await button(inApp(page), "Add").tap();
  await sees(inApp(page), "Noted: Bring wine");
  await sees(inApp(page), "Noted: Dinner at six");
});
