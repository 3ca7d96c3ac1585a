/** What cannot work in an app's frame fails at once, and tells nobody the app's paths. */
export function shimRefusals(): void {
  // The app's worker would be fetched from whoever serves the pool. wicket's is hidden from code that cleans up.
  Object.assign(ServiceWorkerContainer.prototype, {
    register: () => Promise.reject(new DOMException("An app in wicket cannot have a service worker.", "SecurityError")),
    getRegistration: () => Promise.resolve(undefined),
    getRegistrations: () => Promise.resolve([]),
  });
  Object.defineProperties(ServiceWorkerContainer.prototype, {
    controller: { configurable: true, value: null },
    ready: { configurable: true, value: new Promise(() => {}) },
  });

  // It would block the boot page, which has to pass it on.
  XMLHttpRequest.prototype.open = new Proxy(XMLHttpRequest.prototype.open, {
    apply(open, request, given: unknown[]) {
      const isOwn = new URL(String(given[1]), document.baseURI).host === location.host;
      if (isOwn && given.length > 2 && !given[2]) {
        throw new DOMException("An app in wicket cannot make synchronous requests.", "InvalidAccessError");
      }
      return Reflect.apply(open, request, given);
    },
  });
}
