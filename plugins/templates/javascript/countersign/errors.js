// The two ways to give no answer. The text goes to the agent, and to no log.

/** The call is malformed or unsafe, and is refused without asking anyone. Say what to change. */
export class Invalid extends Error {}

/** The plugin or its service could not do the job. */
export class Failed extends Error {}
