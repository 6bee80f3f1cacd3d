// This file stands for the rest of your policy, so that the cases have something to pass by.

@id("ordinary-work")
@consent("none")
permit (principal, action in [Action::"read", Action::"create", Action::"update", Action::"delete"], resource);

@id("ordinary-commands")
@consent("none")
permit (principal, action in [Action::"connect", Action::"execute"], resource);

@id("ask-about-the-rest")
permit (principal, action in [Action::"share", Action::"unknown"], resource);
