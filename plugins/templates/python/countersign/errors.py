"""The two ways to give no answer. The text goes to the agent, and to no log."""


class Invalid(Exception):
    """The call is malformed or unsafe, and is refused without asking. Say what to change."""


class Failed(Exception):
    """The plugin or its service could not do the job."""
