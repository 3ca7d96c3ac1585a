import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Engine } from "./driver/engines";
import { Notebook } from "./fixture/notebook";
import { SharedApps } from "./shared-apps";

/** What the notebook stores once `fillForm`'s form has arrived. */
export const NOTE = "Milk list.txt two pints";

/** A guest's phone, on the notebook's first page. */
export async function openNotebook(engine: Engine, { access, shared }: { access?: "view"; shared?: SharedApps } = {}) {
  shared ??= await SharedApps.start(engine);
  const notebook = await Notebook.start();
  const phone = await shared.open("notebook", notebook.url, { access, size: { width: 390, height: 800 } });
  const { page, boot, app } = phone;
  await app.sees("First page");
  const file = join(shared.world.dir, "list.txt");
  async function fillForm() {
    writeFileSync(file, "two pints");
    await app.fill("[name=text]", "Milk");
    await app.upload("[name=file]", file);
  }
  return { shared, host: shared.host, notebook, phone, page, boot, app, fillForm };
}
