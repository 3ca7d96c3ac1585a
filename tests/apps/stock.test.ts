import { describe, expect, test } from "vitest";
import { ROUTES } from "./routes";
import { ADMIN, django, niceGui, SVG_EDIT } from "./stock/servers";

describe.each(ROUTES)("%s", (_, { visit }) => {
  test("SVG-Edit takes a drawing, and undoes it", async () => {
    // It has no layout for phones.
    const app = await visit(() => SVG_EDIT, { width: 1200, height: 900 });
    const shapes = () => app.evaluate(() => document.querySelectorAll("#svgcontent rect").length);
    await app.sees("untitled.svg");
    // Its offer to remember drawings reads top.location, so it appears only outside a frame.
    await app.go("/?storagePrompt=false");
    // This tool comes from one of the modules that it imports as it runs.
    await app.click("#tool_eyedropper");
    expect(await shapes()).toBe(0);
    await app.click("#tool_source");
    await app.fill(
      "#svg_source_textarea",
      '<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"><rect width="50" height="50"/></svg>',
    );
    await app.click("#tool_source_save");
    await expect.poll(shapes).toBe(1);
    await app.click("#tool_undo");
    await expect.poll(shapes).toBe(0);
  });

  test("Django's admin logs in, saves a form and logs out", async () => {
    const app = await visit(django);
    await app.sees("The install worked successfully");
    await app.go("/admin/");
    await app.fill("#id_username", ADMIN.name);
    await app.fill("#id_password", ADMIN.password);
    await app.press("Log in");
    await app.sees("Site administration");
    expect(await app.evaluate(() => document.cookie)).toMatch(/^csrftoken=\w+$/);
    await app.click(".model-group .addlink");
    await app.fill("#id_name", "Cousins");
    // Its scripts build this from a plain list.
    await app.sees(/Available permissions/i);
    await app.press("Save");
    await app.sees("The group “Cousins” was added successfully");
    expect(await app.evaluate(() => location.pathname)).toBe("/admin/auth/group/");
    await app.press("Log out");
    await app.sees("Logged out");
    await app.go("/admin/auth/group/");
    await app.sees("Password:");
  });

  test("NiceGUI chats over a WebSocket", async () => {
    const app = await visit(niceGui);
    // Socket.IO would fall back to polling without a word.
    const transport = () =>
      Reflect.get(window, "did_handshake") && Reflect.get(window, "socket").io.engine.transport.name;
    await expect.poll(() => app.evaluate(transport)).toBe("websocket");
    await app.fill("input", "Dinner at six");
    await app.press("Send");
    await app.sees("Said: Dinner at six");
    await app.reload();
    await app.sees("Said: Dinner at six");
  });
});
