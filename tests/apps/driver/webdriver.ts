/** The key under which W3C WebDriver names an element. */
const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";

export type ElementRef = Record<typeof ELEMENT, string>;

/** One session of W3C WebDriver, the only protocol that all three engines speak. */
export class Session {
  private constructor(readonly url: string) {}

  static async start(driver: string, capabilities: object, timeout: number) {
    const { sessionId } = await call(
      "POST",
      `${driver}/session`,
      { capabilities: { alwaysMatch: capabilities } },
      timeout,
    );
    return new Session(`${driver}/session/${sessionId}`);
  }

  get(path: string) {
    return call("GET", `${this.url}/${path}`);
  }

  post(path: string, body: object = {}) {
    return call("POST", `${this.url}/${path}`, body);
  }

  end() {
    return call("DELETE", this.url);
  }

  onElement(element: ElementRef, command: "click" | "clear" | "value", body?: object) {
    return this.post(`element/${element[ELEMENT]}/${command}`, body);
  }
}

async function call(method: string, url: string, body?: object, timeout = 70_000) {
  const response = await fetch(url, {
    method,
    signal: AbortSignal.timeout(timeout),
    headers: { "content-type": "application/json" },
    body: body && JSON.stringify(body),
  });
  const { value } = await response.json();
  if (!response.ok) throw new Error(`${value.error}: ${value.message}`);
  return value;
}
