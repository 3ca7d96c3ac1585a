// The whole list is one value in wicket's shared data: [{ id, text, by, done }].
const ITEMS = "/.wicket/data/items";
const TRIES = 10;

const $ = (selector) => document.querySelector(selector);
const me = await (await fetch("/.wicket/me")).json();
// This only hides the controls. It is the host that refuses a write from someone who may only view.
const mayEdit = me.access === "interact";
const rows = new Map();
let shown = [];
let saving = Promise.resolve();

/** Writes only over the version that it read, so that two phones never undo each other's changes. */
async function save(edit) {
  for (let tries = 1; tries <= TRIES; tries++) {
    const read = await fetch(ITEMS, { cache: "no-store" });
    if (!read.ok && read.status !== 404) return false;
    const body = JSON.stringify(edit(read.ok ? await read.json() : []));
    const unchanged = read.ok ? { "If-Match": read.headers.get("ETag") } : { "If-None-Match": "*" };
    const written = await fetch(ITEMS, { method: "PUT", headers: unchanged, body });
    if (written.status !== 412) return written.ok;
    await new Promise((resolve) => setTimeout(resolve, Math.random() * 50 * tries));
  }
  return false;
}

/** Saves this phone's changes in the order of its taps. Resolves to whether this one was saved. */
async function change(edit) {
  saving = saving.then(() => save(edit)).catch(() => false);
  const saved = await saving;
  $("#problem").textContent = saved ? "" : "That wasn’t saved. Please try again.";
  if (!saved) show(shown);
  return saved;
}

/** The host sends the list at once, and again after each change from any phone. */
function listen() {
  const events = new EventSource(ITEMS);
  events.onmessage = ({ data }) => show(JSON.parse(data) ?? []);
  events.onerror = () => {
    events.close();
    setTimeout(listen, 2000);
  };
}

/** Rows that stay are left in place, so that another phone's change does not take the focus. */
function show(items) {
  shown = items;
  for (const [id, row] of rows) {
    if (items.some((item) => item.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const item of items) (rows.get(item.id) ?? addRow(item)).querySelector("input").checked = item.done;
  const left = items.filter((item) => !item.done).length;
  $("#summary").textContent = left ? `${left} to buy` : "Nothing to buy";
  $("#clear").hidden = !mayEdit || left === items.length;
}

function addRow({ id, text, by }) {
  const row = $("template").content.firstElementChild.cloneNode(true);
  // Never as HTML: other people wrote this text.
  row.querySelector("span").textContent = text;
  row.querySelector("small").textContent = by === me.person ? "you" : by;
  const box = row.querySelector("input");
  box.disabled = !mayEdit;
  box.onchange = () => {
    const done = box.checked;
    change((items) => items.map((item) => (item.id === id ? { ...item, done } : item)));
  };
  rows.set(id, row);
  return $("ul").appendChild(row);
}

$("form").onsubmit = async (event) => {
  event.preventDefault();
  const input = $("form input");
  const item = { id: crypto.randomUUID(), text: input.value.trim(), by: me.person, done: false };
  input.value = "";
  if (item.text && !(await change((items) => [...items, item]))) input.value ||= item.text;
};
$("#clear").onclick = () => change((items) => items.filter((item) => !item.done));
$("form").hidden = !mayEdit;
listen();
