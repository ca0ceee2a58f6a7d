// Why calls wait. The words are those of protocol.Reason.

const limit = (name) => `the tool's ${name} limit`;

const explanations = {
  slots: 'a free slot',
  share: 'its share of the slots, which other calls want too',
  no_worker: 'a worker to serve its tool',
  serial: 'an earlier call with the same serial key, or of its session',
  max_sessions: 'a worker with room for another session',
  scope_concurrency: limit('scope_concurrency'),
  fleet_concurrency: limit('fleet_concurrency'),
  scope_rate: limit('scope_rate'),
  rate: limit('rate'),
  cool_off: "its scope's cool-off, as the tool was told to slow down",
  retry: 'its next try',
  paused: 'its tool to be resumed',
  no_scheduler: 'a scheduler, which runs in a server, a waiting caller, or a worker that may store calls',
};

// explain words a reason, to follow "it waits for".
export const explain = (reason) => explanations[reason] ?? reason;

export const needsWorkers = (reason) => ['slots', 'share', 'no_worker', 'max_sessions'].includes(reason);

// reasons gives a tool's pairs of a reason and a count, the commonest first.
export const reasons = (tool) => Object.entries(tool.waits_for ?? {}).sort((a, b) => b[1] - a[1]);

export const isShortOfWorkers = (tool) => reasons(tool).some(([reason]) => needsWorkers(reason));
