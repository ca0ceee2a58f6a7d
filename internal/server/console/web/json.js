// exact is whether this browser can keep the digits of a number.
export const exact = 'rawJSON' in JSON;

// parse keeps a number that a float would alter as it was written, and JSON.stringify gives it back so.
export function parse(text) {
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === 'number' && String(value) !== source ? JSON.rawJSON(source) : value);
}

// print spells out the characters that reorder text, so that what is approved is what was read.
export function print(value, indent, replacer) {
  return (JSON.stringify(value, replacer, indent) ?? '')
    .replace(/\p{Bidi_Control}/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
