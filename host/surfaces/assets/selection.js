// The selected requests, each shown whole on one scrolling review.

import { ask, explain, hasEnded } from "./api.js";
import { detailView } from "./detail.js";
import { button, fill, h, withCode } from "./dom.js";

/** @import { Listed, Read } from "./api.js" */

/**
 * @typedef {object} Entry
 * @property {Listed} listed
 * @property {HTMLElement} card
 * @property {HTMLElement} terms Says what is about to be signed for this request.
 * @property {Read} [read] What the card shows. Only a request that has been shown is ever signed.
 * @property {boolean} isLoading
 */

/** @typedef {{listed: Listed, why: string}} LeftOut */

export class Selection {
  /** @type {Map<string, Entry>} */
  #entries = new Map();
  #changed;
  /** The requests that changed or ended while they were selected. @type {LeftOut[]} */
  leftOut = [];
  cards = h("div", "cards");

  /** @param {(hasGrown: boolean) => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** In the order of the queue. */
  get entries() {
    return [...this.#entries.values()].sort((a, b) => a.listed.asked - b.listed.asked);
  }

  get size() {
    return this.#entries.size;
  }

  /** @param {string} id */
  get(id) {
    return this.#entries.get(id);
  }

  /** @param {Listed[]} requests */
  add(requests) {
    for (const listed of requests.filter(({ id }) => !this.#entries.has(id))) {
      const card = h("div", "selected", h("p", "card quiet", ...withCode(listed.headline)));
      const entry = { listed, card, terms: h("p", "will-sign"), isLoading: false };
      this.#entries.set(listed.id, entry);
      this.#load(entry);
    }
    fill(this.cards, ...this.entries.map(({ card }) => card));
    this.#changed(true);
  }

  /** @param {string[]} ids */
  remove(ids) {
    for (const id of ids) {
      this.#entries.get(id)?.card.remove();
      this.#entries.delete(id);
    }
    this.#changed(false);
  }

  clear() {
    this.leftOut = [];
    this.remove([...this.#entries.keys()]);
  }

  /** @param {string} id @param {string} why */
  leaveOut(id, why) {
    const entry = this.#entries.get(id);
    if (!entry) return;
    this.leftOut.push({ listed: entry.listed, why });
    this.remove([id]);
  }

  /**
   * Loads again each request that failed to load, or that has left the queue. For the latter, the
   * host's refusal says how it ended.
   * @param {string[]} waiting
   */
  update(waiting) {
    for (const [id, entry] of this.#entries) {
      if (!entry.read || !waiting.includes(id)) this.#load(entry);
    }
  }

  /** @param {Entry} entry */
  async #load(entry) {
    const { listed, card, terms } = entry;
    if (entry.isLoading) return;
    entry.isLoading = true;
    if (!entry.read) card.ariaBusy = "true";
    try {
      const read = await ask("read", { id: listed.id });
      if (entry.read || this.#entries.get(listed.id) !== entry) return;
      entry.read = read;
      const deselect = button("Deselect", "link", () => this.remove([listed.id]));
      deselect.ariaLabel = `Deselect: ${listed.headline}`;
      const view = detailView(read.presentation, "h2", deselect);
      view.append(terms);
      fill(card, view);
      this.#changed(true);
    } catch (error) {
      if (this.#entries.get(listed.id) !== entry) return;
      const failure = `${listed.headline}. ${explain(error)} Trying again…`;
      if (hasEnded(error)) this.leaveOut(listed.id, explain(error));
      else if (!entry.read) fill(card, h("p", "card problem", ...withCode(failure)));
    } finally {
      entry.isLoading = false;
      card.ariaBusy = null;
    }
  }
}
