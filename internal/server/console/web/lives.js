import { get, optional, path } from './api.js';

const stage = (call) => `${call.status} ${call.state} ${call.attempts}`;

// Lives holds what a list of calls leaves out, such as their events. It asks again only for a call that has moved on.
export class Lives {
  #known = new Map();

  // keep picks what is worth holding of a life.
  constructor(keep) {
    this.keep = keep;
  }

  get = (key) => this.#known.get(key)?.life;

  async load(calls, signal) {
    await Promise.all(calls.filter((call) => this.#known.get(call.key)?.stage !== stage(call)).map(async (call) => {
      const life = await get(path('calls', call.key), {}, signal).catch(optional);
      this.#known.set(call.key, { stage: stage(call), life: life && this.keep(life) });
    }));
  }
}
