// No `.env` or `*.pem` may be read, wherever it is and whichever tool is used.
// The rule does not say `resource is Path`, so it also holds for a file in a GitHub repository.

@id("never-read-secrets")
forbid (principal, action == Action::"read", resource)
when {
    resource.name == ".env" || resource.name like ".env.*" ||
    resource.name like "*.pem" || resource.name like "*.PEM"
}
unless { [".env.example", ".env.sample", ".env.template"].contains(resource.name) };
