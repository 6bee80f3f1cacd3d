// Local paths, and what the host tells about a name under the server's roots.
// `lookUp` and `listNames` are for a categorizer, a resolver or a narrower.

import { folderNames, pathFacts } from "./imports.js";

/**
 * The kind and real path of an absolute path, or undefined outside the roots. It needs
 * `import path-facts`.
 * @param {string} path
 * @param {{unicodeEquivalent?: boolean}} [options] Whether a missing name stands for the one that
 *   has the same NFC form.
 * @returns {{kind: import("./types.js").Kind, real: string} | undefined}
 */
export function lookUp(path, { unicodeEquivalent } = {}) {
  const matching = unicodeEquivalent ? "unicode-equivalent" : "exact";
  return pathFacts((host) => host.lookUp(path, matching)) ?? undefined;
}

/**
 * The sorted names in a folder, or undefined outside the roots. It needs `import folder-names`.
 * @param {string} folder
 */
export function listNames(folder) {
  return folderNames((host) => host.listNames(folder)) ?? undefined;
}

/**
 * `path` from the absolute folder `base`, without `.`, `..` or spare slashes.
 * @param {string} base
 * @param {string} path
 */
export function join(base, path) {
  const names = [];
  for (const name of (path.startsWith("/") ? path : `${base}/${path}`).split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

/**
 * Whether `path` is `folder` or lies beneath it. Both are as `join` gives them.
 * @param {string} path
 * @param {string} folder
 */
export function isWithin(path, folder) {
  return `${path}/`.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
}
