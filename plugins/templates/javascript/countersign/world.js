// `countersign plugin build` calls this. The engine would leave out a role that wit/roles.wit does
// not list, and would build one that is listed and missing, both without a word.

const ROLES = [
  ...["categorizer", "request-categorizer", "resolver", "narrower"],
  ...["provider", "reader", "preparer", "planner", "sequence-planner"],
];

/**
 * @param {Record<string, unknown>} plugin What plugin.js exports.
 * @param {string[]} listed What wit/roles.wit exports.
 */
export function checkRoles(plugin, listed) {
  for (const role of ROLES) {
    const name = role.replace(/-(.)/, (_, letter) => letter.toUpperCase());
    if (name in plugin && !listed.includes(role)) {
      throw new Error(`the plugin has the role ${role}: add \`export ${role};\` to wit/roles.wit`);
    }
    if (!(name in plugin) && listed.includes(role)) {
      throw new Error(`wit/roles.wit has the role ${role}: export \`${name}\` from plugin.js`);
    }
  }
}
