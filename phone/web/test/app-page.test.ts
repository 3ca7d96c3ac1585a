/** What wicket takes from the port on which an app tells of its page. */

import * as v from "valibot";
import { expect, test, vi } from "vitest";
import { parseContact } from "../src/apps/contact";
import { fromPage, MAX_CONTACT_URL, MAX_ROUTE, MAX_STORAGE, MAX_STORAGE_KEYS } from "../src/apps/page-messages";
import { servePage } from "../src/apps/page-port";

test.for([
  ["tel:+1%20(555)%20010-0000", "+1 (555) 010-0000", "tel:+15550100000"],
  ["TEL:112", "112", "tel:112"],
  ["mailto:a+b@example.com,%20c@example.com", "a+b@example.com, c@example.com", "mailto:a+b@example.com,c@example.com"],
  [
    "mailto:a@example.com?to=b@example.com&attach=/etc/passwd&subject=1+1%0D%0ABcc:x&body=a%26cc=b",
    "a@example.com",
    "mailto:a@example.com?subject=1%2B1%20%20Bcc%3Ax&body=a%26cc%3Db",
  ],
])("%s is shown as %s", ([url = "", shown, href]) => {
  expect(parseContact(url)).toMatchObject({ shown, href });
});

test.for([
  "javascript:alert(1)//tel:1",
  "https://example.com/",
  "sms:112",
  "tel:",
  "tel:*21*112%23",
  "tel:112,,9",
  "tel:%E2%80%AE211",
  "tel:%",
  `tel:${"1".repeat(33)}`,
  "mailto:",
  "mailto:a@example.com%3Fbcc=b@example.com",
  "mailto:a@ex%D0%B0mple.com",
  `mailto:${Array(6).fill("a@example.com")}`,
])("%s is refused", (url) => {
  expect(parseContact(url)).toBeUndefined();
});

test.for<[string, number, (size: number) => unknown]>([
  ["a route", MAX_ROUTE, (size) => ({ kind: "route", route: "/".repeat(size) })],
  ["a link", MAX_CONTACT_URL, (size) => ({ kind: "contact", url: "x".repeat(size) })],
  ["storage's size", MAX_STORAGE, (size) => ({ kind: "storage", items: [["k", "x".repeat(size - 1)]] })],
  ["storage's keys", MAX_STORAGE_KEYS, (size) => ({ kind: "storage", items: Array(size).fill(["", ""]) })],
])("%s is taken up to its limit", ([, limit, message]) => {
  expect([v.is(fromPage, message(limit)), v.is(fromPage, message(limit + 1))]).toEqual([true, false]);
});

test("a route that would change the origin when appended to it is refused", () => {
  for (const route of ["@example.com/", ".example.com/"]) expect(v.is(fromPage, { kind: "route", route })).toBe(false);
});

test("an app can make wicket go back only once for each press of Back", () => {
  const port = { postMessage() {} } as unknown as MessagePort;
  const listener = { onRoute() {}, onContact() {}, onStorage() {}, onBackDeclined: vi.fn() };
  const tell = servePage(port, listener, new AbortController().signal);
  const decline = () => port.onmessage?.(new MessageEvent("message", { data: { kind: "back", went: false } }));
  decline();
  expect(listener.onBackDeclined).not.toHaveBeenCalled();
  tell("back");
  decline();
  decline();
  expect(listener.onBackDeclined).toHaveBeenCalledOnce();
});
