// What came of an action, which need not be what was asked for. Each verdict is a notice's text and tone.
import { get, optional, path } from './api.js';
import { words } from './format.js';
import { outcome } from './parts.js';

// ofCancelledCall takes the call as the cancel left it.
export function ofCancelledCall(call) {
  if (outcome(call) === 'cancelled') return [`Cancelled ${call.key}`, 'good'];
  if (outcome(call) === 'outcome_unknown') return [`${call.key} was cut short, and may have taken effect`, 'warn'];
  return [`${call.key} was not cancelled: it had already ended (${words(outcome(call))})`, 'warn'];
}

// ofCancelledRun takes the results of the calls that the cancel ended. A batch has no status but those.
export async function ofCancelledRun(id, results) {
  const [run, doubtful] = await Promise.all([
    get(path('runs', id)).catch(optional), get('calls', { run: id, kind: 'outcome_unknown', limit: 1 }).catch(optional),
  ]);
  if (run ? run.status !== 'cancelled' : !results.length) return [`${id} was not cancelled: it had already ended`, 'warn'];
  if (doubtful?.calls.length) return [`Cancelled ${id}. A side effect was cut short, and may have taken effect`, 'warn'];
  return [`Cancelled ${id}`, 'good'];
}

// ofResumedRun has no verdict until the run stops, or its model has answered since it was resumed.
export function ofResumedRun({ run: id, status, error, usage }, resumed) {
  if (status === 'running') return usage.model_calls > resumed.usage.model_calls && [`Resumed ${id}`, 'good'];
  if (status === 'ok') return [`${id} has finished`, 'good'];
  return status === 'error' ? [`${id} failed: ${error}`, 'bad'] : [`${id} is ${status}`, 'warn'];
}
