/** A form reaches the app once, unless the person asks for more. */

import { describe, expect, test } from "vitest";
import { BROWSERS } from "./driver/engines";
import { NOTE, openNotebook } from "./open-notebook";
import { choose } from "./shared-apps";

const QUESTION = "Send this form again?";

describe.each(BROWSERS)("%s", (engine) => {
  test("Back and Forward to a form's result ask before they send it again", async () => {
    const { notebook, phone, page, app, fillForm } = await openNotebook(engine);
    await fillForm();
    await app.press("Save");
    await app.sees("Saved note 1");
    await app.press("Second");
    await app.sees("Second page");
    await page.press("Back");
    await app.sees(QUESTION);
    await phone.screenshot("form-question");
    await app.press("Go back");
    await app.sees("First page");
    await phone.traverse("forward");
    await app.sees(QUESTION);
    expect(notebook.notes).toEqual([NOTE]);

    await app.press("Send again");
    await app.sees("Saved note 2");
    await app.press("Second");
    await app.sees("Second page");
    await phone.traverse("back");
    await app.sees(QUESTION);
    expect(notebook.notes).toEqual([NOTE, NOTE]);
  });

  test("reloading a form's result shows the page before it", async () => {
    const { notebook, phone, page, app, fillForm } = await openNotebook(engine);
    await fillForm();
    await app.press("Save");
    await app.sees("Saved note 1");
    await choose(phone, "Reload");
    await app.sees("First page");
    await app.fill("[name=text]", "Tea");
    await app.press("Save");
    await app.sees("Saved note 2");
    await page.reload();
    await app.sees("First page");
    expect(notebook.notes).toEqual([NOTE, "Tea"]);
  });

  test("a form is sent with no question after a 307, from a script and from a shadow tree", async () => {
    const { notebook, app } = await openNotebook(engine);
    await app.fill("[name=text]", "Moved");
    await app.press("Save elsewhere");
    await app.sees("Saved note 1");
    for (const [index, way] of ["script", "shadow"].entries()) {
      await app.evaluate((way) => {
        const form = Object.assign(document.createElement("form"), { method: "post", action: "/notes" });
        form.append(Object.assign(document.createElement("input"), { name: "text", value: way }));
        const holder = document.body.appendChild(document.createElement("div"));
        (way === "shadow" ? holder.attachShadow({ mode: "closed" }) : holder).append(form);
        setTimeout(() => (way === "shadow" ? form.requestSubmit() : form.submit()), 50);
      }, way);
      await app.sees(`Saved note ${index + 2}`);
    }
    expect(notebook.notes).toEqual(["Moved", "script", "shadow"]);
  });

  test("a submission that the app cancelled lets no repeat through", async () => {
    const { notebook, page, app, fillForm } = await openNotebook(engine);
    await fillForm();
    await app.press("Save");
    await app.sees("Saved note 1");
    await app.press("Second");
    await app.sees("Second page");
    await app.evaluate(() => {
      const form = Object.assign(document.createElement("form"), { method: "post", action: "/notes" });
      form.onsubmit = (event) => event.preventDefault();
      document.body.appendChild(form).requestSubmit();
    });
    await page.press("Back");
    await app.sees(QUESTION);
    expect(notebook.notes).toEqual([NOTE]);
  });

  test("a form that failed is kept with its file, and only a tap sends it", async () => {
    const { host, notebook, phone, page, app, fillForm } = await openNotebook(engine);
    await fillForm();
    await host.daemon?.stop();
    await app.press("Save");
    await app.sees("The computer cannot be reached");
    await phone.screenshot("form-failed");
    await notebook.stop();
    await host.up();
    await app.press("Send again");
    await app.sees("This app is not running");
    await notebook.resume();
    if (engine === "chromium") await phone.stopWorkers();

    // A page that was fetched recovers by itself, so the form has had as long as that takes.
    await host.daemon?.stop();
    await app.evaluate(() => void document.body.append(Object.assign(document.createElement("iframe"), { src: "/" })));
    const inner = () => app.evaluate(() => frames[0]?.document.body.textContent);
    await expect.poll(inner).toMatch("cannot be reached");
    await host.up();
    await expect.poll(inner).toMatch("First page");
    await expect.poll(() => page.text()).not.toMatch("Not connected");
    expect(notebook.notes).toEqual([]);

    await app.press("Send again");
    await app.sees("Saved note 1");
    expect(notebook.notes).toEqual([NOTE]);
  });

  test("a view-only guest is told why a form or a sign-in fails, and whom to ask", async () => {
    const { notebook, phone, boot, app } = await openNotebook(engine, { access: "view" });
    await app.press("Save");
    await app.sees(/only look.*Signing in or sending a form counts as a change.*ask the person who shared/s);
    await phone.screenshot("view-only");
    await app.press("Go back");
    await app.press("Second");
    await app.press("Sign in");
    await boot.sees(/only look.*counts as a change.*ask the person who shared/s);
    expect(notebook.requests.filter((line) => line.startsWith("POST"))).toEqual([]);
  });
});
