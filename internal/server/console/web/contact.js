// Whether what the console shows is current, as the server's answers tell.
import { refresh } from './poll.js';

const patience = 5000;

const byStatus = { 401: 'signed_out', 503: 'unavailable' };

// contact.state is live, not_answering, offline, signed_out or unavailable. It fires 'change'.
export const contact = Object.assign(new EventTarget(), { state: 'live' });

let heard = 0;

function become(state) {
  if (state === contact.state) return;
  if (contact.state === 'not_answering') refresh(); // or the polls would rest for as long as they have waited
  contact.state = state;
  contact.dispatchEvent(new Event('change'));
}

// watch awaits an answer, which has a status. A slow one is no cause for alarm while others arrive.
export async function watch(asking, signal) {
  const before = heard;
  const alarm = setTimeout(() => heard === before && become('not_answering'), patience);
  try {
    const answer = await asking;
    heard++;
    become(byStatus[answer.status] ?? 'live');
    return answer;
  } catch (error) {
    if (!signal?.aborted) become('offline');
    throw error;
  } finally {
    clearTimeout(alarm);
  }
}
