type Listener = (isNear: boolean, height: number) => void;

/** Reports whether `target` is near the visible part of the scrolling `main` around it, until the result is called. */
export function watchNear(target: Element | null, listener: Listener): (() => void) | undefined {
  const root = target?.closest("main");
  if (!target || !root) return undefined;
  const observer = observers.get(root) ?? new IntersectionObserver(report, { root, rootMargin: NEAR });
  observers.set(root, observer);
  listeners.set(target, listener);
  observer.observe(target);
  return () => {
    observer.unobserve(target);
    listeners.delete(target);
  };
}

function report(entries: IntersectionObserverEntry[]): void {
  for (const entry of entries) listeners.get(entry.target)?.(entry.isIntersecting, entry.boundingClientRect.height);
}

const observers = new WeakMap<Element, IntersectionObserver>();
const listeners = new WeakMap<Element, Listener>();
/** Two screens each way, which a fast flick takes several frames to cross. */
const NEAR = "200% 0px";
