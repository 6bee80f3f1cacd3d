// UTF-8 and JSON. The engine has no `TextEncoder`, and its numbers lose digits past 2^53.

/** The most bytes that are passed to one function as its arguments. */
const CHUNK = 8192;

/** Over one character a byte: a well-formed UTF-8 sequence, or else a byte that is not ASCII. */
const SEQUENCE = new RegExp(
  "([\\xc2-\\xdf][\\x80-\\xbf]" +
    "|(?:\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf])[\\x80-\\xbf]" +
    "|(?:\\xf0[\\x90-\\xbf]|\\xf4[\\x80-\\x8f]|[\\xf1-\\xf3][\\x80-\\xbf])[\\x80-\\xbf]{2})" +
    "|[\\x80-\\xff]",
  "g",
);

/**
 * The text as UTF-8.
 * @param {string} text
 */
export function encode(text) {
  return fromBinary(unescape(encodeURIComponent(text.toWellFormed())));
}

/** @param {string} binary One character for each byte. */
export function fromBinary(binary) {
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}

/**
 * The bytes as UTF-8, with U+FFFD for each byte that is not.
 * @param {Uint8Array} bytes
 * @returns {string}
 */
export function decode(bytes) {
  const chunks = [];
  for (let start = 0; start < bytes.length; start += CHUNK) {
    chunks.push(Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + CHUNK)));
  }
  const binary = chunks.join("");
  try {
    return decodeURIComponent(escape(binary));
  } catch {
    return binary.replace(SEQUENCE, (_, valid) =>
      valid ? decodeURIComponent(escape(valid)) : "\ufffd",
    );
  }
}

/**
 * @param {Uint8Array[]} chunks
 * @returns {Uint8Array}
 */
export function concatenate(chunks) {
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}

/**
 * Like `JSON.parse`, but a whole number past 2^53 becomes a BigInt, so an id keeps its digits.
 * @param {string} text
 * @returns {any}
 */
export function fromJson(text) {
  // A reviver is slow, and most texts have no number that long.
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepDigits = (_, value, { source = "" } = {}) =>
    !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  return JSON.parse(text, keepDigits);
}

/**
 * Like `JSON.stringify`, but it writes a BigInt as a number.
 * @param {unknown} value
 */
export function toJson(value) {
  return JSON.stringify(value ?? null, (_, inner) =>
    typeof inner === "bigint" ? JSON.rawJSON(String(inner)) : inner,
  );
}
