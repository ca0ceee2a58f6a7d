const soonest = 1000;
const latest = 30000;
// A slow question is asked less often, so that an open console stays a small load.
const restPerWork = 4;

const wakeUps = new EventTarget();

// refresh has every poll ask again now.
export const refresh = () => wakeUps.dispatchEvent(new Event('refresh'));

document.addEventListener('visibilitychange', refresh);

// poll calls work again and again, never twice at once, until signal aborts. A hidden tab waits.
export async function poll(work, signal, interval = soonest) {
  let stale, wake;
  const rouse = () => {
    stale = true;
    wake?.();
  };
  wakeUps.addEventListener('refresh', rouse, { signal });
  while (!signal?.aborted) {
    const began = performance.now();
    stale = false;
    if (!document.hidden) await work();
    const rest = Math.min(latest, Math.max(interval, restPerWork * (performance.now() - began)));
    if (!stale) await new Promise((resolve) => setTimeout((wake = resolve), rest));
  }
}
