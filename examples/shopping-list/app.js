// The whole list is one value in wicket's shared data: [{ id, text, by, done }].
const ITEMS = "/.wicket/data/items";

const $ = (selector) => document.querySelector(selector);
const me = await (await fetch("/.wicket/me")).json();
// This only hides the controls. It is the host that refuses a change from someone who may only view.
const mayEdit = me.access === "interact";
const rows = new Map();
let items = [];
let waitingIds = [];

/**
 * Sends what the person did, and never the whole list, so that two phones cannot undo each other's changes. wicket
 * keeps the change until the computer has it, so there is nothing to retry. Resolves to whether wicket took it.
 */
async function change(operations) {
  const response = await fetch(ITEMS, { method: "POST", body: JSON.stringify(operations) }).catch(() => undefined);
  $("#problem").textContent = response?.ok ? "" : response ? "That wasn’t saved." : "That may not have been saved.";
  if (!response?.ok) show();
  return response?.ok;
}

/** Rows that stay are left in place, so that another phone's change does not take the focus. */
function show() {
  for (const [id, row] of rows) {
    if (items.some((item) => item.id === id)) continue;
    row.remove();
    rows.delete(id);
  }
  for (const [index, item] of items.entries()) {
    const row = rows.get(item.id) ?? createRow(item);
    if ($("ul").children[index] !== row) $("ul").insertBefore(row, $("ul").children[index] ?? null);
    row.querySelector("input").checked = item.done;
    row.querySelector("em").hidden = !waitingIds.includes(item.id);
  }
  const left = items.filter((item) => !item.done).length;
  $("#summary").textContent = left ? `${left} to buy` : "Nothing to buy";
  $("#clear").hidden = !mayEdit || left === items.length;
}

function createRow({ id, text, by }) {
  const row = $("template").content.firstElementChild.cloneNode(true);
  // Never as HTML: other people wrote this text.
  row.querySelector("span").textContent = text;
  row.querySelector("small").textContent = by === me.person ? "you" : by;
  const box = row.querySelector("input");
  box.disabled = !mayEdit;
  box.onchange = () => change({ update: { id, done: box.checked } });
  rows.set(id, row);
  return row;
}

$("form").hidden = !mayEdit;
$("form").onsubmit = async (event) => {
  event.preventDefault();
  const input = $("form input");
  const item = { id: crypto.randomUUID(), text: input.value.trim(), by: me.person, done: false };
  input.value = "";
  if (item.text && !(await change({ add: item }))) input.value ||= item.text;
};
$("#clear").onclick = () => {
  // One request takes up to 256 operations.
  const ticked = items.filter((item) => item.done).slice(0, 256);
  change(ticked.map(({ id }) => ({ remove: id })));
};

// The list comes at once, and again after each change from any phone. It includes this phone's waiting changes.
const events = new EventSource(ITEMS);
events.onmessage = ({ data }) => {
  items = JSON.parse(data) ?? [];
  show();
};
// These are the operations that the computer does not have yet.
events.addEventListener("waiting", ({ data }) => {
  waitingIds = JSON.parse(data).map(({ add, update }) => (add ?? update)?.id);
  if (items.length > 0) show();
});
