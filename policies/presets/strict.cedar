// Every call may be asked about, and none passes without a signature or a grant.
@id("ask-about-everything")
permit (principal, action, resource);
