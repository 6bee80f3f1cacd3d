// The one function that the host lends a categorizer, for editors and `tsc --checkJs`.
declare module "countersign:plugin/path-facts@1.1.0" {
  export type Kind = "missing" | "file" | "folder" | "other";
  export function lookUp(
    path: string,
    matching: "exact" | "unicode-equivalent",
  ): { kind: Kind; real: string } | undefined;
}
