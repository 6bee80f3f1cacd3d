// The functions that the host lends. A component has only those that wit/roles.wit imports.

/// <reference path="host.d.ts" />
import { Failed } from "./errors.js";

/**
 * Gives a way to call the interface's functions. If it is missing, the first call says so.
 * @template T
 * @param {string} name
 * @param {Promise<T>} loading
 */
async function optional(name, loading) {
  const functions = await loading.catch(() => undefined);
  /**
   * @template R
   * @param {(functions: T) => R} question
   */
  return (question) => {
    if (!functions) throw new Failed(`add \`import ${name};\` to wit/roles.wit, and build again`);
    try {
      return question(functions);
    } catch (error) {
      const refusal = error instanceof Error && "payload" in error ? error.payload : error;
      throw typeof refusal === "string" ? new Failed(refusal) : error;
    }
  };
}

export const pathFacts = await optional("path-facts", import("countersign:plugin/path-facts@1.1.0"));
export const folderNames = await optional(
  "folder-names",
  import("countersign:plugin/folder-names@1.1.0"),
);
export const fileRead = await optional("file-read", import("countersign:plugin/file-read@1.1.0"));
export const httpRead = await optional("http-read", import("countersign:plugin/http-read@1.1.0"));
