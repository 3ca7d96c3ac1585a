// A Node app as a tutorial would write it: the port in PORT, and its database beside its code.
const { createServer } = require("node:http");
const { join } = require("node:path");
const { text } = require("node:stream/consumers");
const { Database } = require("node-sqlite3-wasm");

const database = new Database(join(__dirname, "notes.db"));
database.exec("create table if not exists notes (text)");
const FORM = `<!doctype html><meta name="viewport" content="width=device-width"><h1>Notes</h1>
<form method="post"><input name="text" aria-label="Note"><button>Add</button></form>`;

createServer(async (request, response) => {
  if (request.method === "POST") {
    database.run("insert into notes values (?)", [new URLSearchParams(await text(request)).get("text")]);
    return response.writeHead(303, { location: "/" }).end();
  }
  const notes = database.all("select text from notes").map((note) => `<p>Noted: ${note.text.replaceAll("<", "&lt;")}`);
  response.writeHead(200, { "content-type": "text/html" }).end(FORM + notes.join(""));
}).listen(process.env.PORT || 3000);
