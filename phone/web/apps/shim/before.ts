/** Has `first` run whenever the method is called. */
export function before<T extends object>(prototype: T, method: keyof T, first: (self: T) => void): void {
  const native = prototype[method] as (...given: unknown[]) => unknown;
  Object.assign(prototype, {
    [method](this: T, ...given: unknown[]) {
      first(this);
      return native.apply(this, given);
    },
  });
}
