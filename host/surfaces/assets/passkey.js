// WebAuthn calls. Binary values travel to and from the host as hex.

const ES256 = -7;
const RS256 = -257;

/** @param {string} text */
function bytes(text) {
  return Uint8Array.from(text.match(/../g) ?? [], (pair) => parseInt(pair, 16));
}

/** @param {ArrayBuffer} buffer */
function hex(buffer) {
  return Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {Credential | null} credential */
function given(credential) {
  if (!(credential instanceof PublicKeyCredential)) throw new Error("no passkey answered");
  return credential;
}

/** @param {string} name @param {string} challenge */
export async function create(name, challenge) {
  const { rawId, response } = given(
    await navigator.credentials.create({
      publicKey: {
        rp: { name: "Countersign" },
        user: { id: crypto.getRandomValues(new Uint8Array(16)), name, displayName: name },
        challenge: bytes(challenge),
        // In order of preference. On many computers, Windows Hello makes only RS256 keys.
        pubKeyCredParams: [
          { type: "public-key", alg: ES256 },
          { type: "public-key", alg: RS256 },
        ],
        // Discoverable, so that signing in need not tell a stranger which passkeys there are.
        authenticatorSelection: { residentKey: "required", userVerification: "required" },
      },
    }),
  );
  const key = /** @type {AuthenticatorAttestationResponse} */ (response).getPublicKey();
  if (!key) throw new Error("this browser does not give out the passkey's public key");
  return { credential_id: hex(rawId), public_key: hex(key) };
}

/** @param {string} challenge @param {string} [credential] Without it, the person picks one. */
export async function sign(challenge, credential) {
  const { rawId, response } = given(
    await navigator.credentials.get({
      publicKey: {
        challenge: bytes(challenge),
        allowCredentials: credential ? [{ type: "public-key", id: bytes(credential) }] : [],
        userVerification: "required",
      },
    }),
  );
  const signed = /** @type {AuthenticatorAssertionResponse} */ (response);
  const proof = {
    authenticator_data: hex(signed.authenticatorData),
    client_data: new TextDecoder().decode(signed.clientDataJSON),
    signature: hex(signed.signature),
  };
  return { credential_id: hex(rawId), proof };
}
