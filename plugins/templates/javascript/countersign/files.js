// Reading the local files that an allowed call covers. For a reader, with `import file-read`.

import { concatenate } from "./encoding.js";
import { fileRead } from "./imports.js";

const CHUNK = 1 << 20;

/**
 * The file at an absolute path, from `offset` to its end, or `length` bytes at most.
 * @param {string} path
 * @param {number} [offset]
 * @param {number} [length]
 * @returns {Uint8Array}
 */
export function read(path, offset = 0, length) {
  if (length !== undefined) return fileRead((host) => host.read(path, BigInt(offset), length));
  const chunks = [read(path, offset, CHUNK)];
  while (chunks.at(-1)?.length === CHUNK) {
    chunks.push(read(path, offset + chunks.length * CHUNK, CHUNK));
  }
  return concatenate(chunks);
}

/**
 * The entries of the folder at an absolute path, sorted by name. A link's kind is `other`.
 * @param {string} path
 * @returns {{name: string, kind: import("./types.js").Kind, size: number}[]}
 */
export function listFolder(path) {
  const entries = fileRead((host) => host.listFolder(path));
  return entries.map((entry) => ({ ...entry, size: Number(entry.size) }));
}
