//! A passkey's public key: ES256, or RS256, which Windows Hello makes.

use aws_lc_rs::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use p256::ecdsa::signature::Verifier;
use p256::ecdsa::{Signature, VerifyingKey};
use spki::der::Decode;
use spki::der::asn1::{AnyRef, UintRef};
use spki::{ObjectIdentifier, SubjectPublicKeyInfoRef};

use crate::{Reason, Refusal, Result, ensure};

const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");
const RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.1");

const RSA_BITS: std::ops::RangeInclusive<usize> = 2048..=8192;
/// 65537, in big-endian bytes.
const RSA_EXPONENT: &[u8] = &[1, 0, 1];
/// The first byte of a SubjectPublicKeyInfo. No SEC 1 point starts with it.
const DER_SEQUENCE: u8 = 0x30;
/// The first byte of a SEC 1 point that has both of its coordinates.
const UNCOMPRESSED_POINT: u8 = 4;

/// Checks a new passkey's SubjectPublicKeyInfo, and returns the bytes to store as a device's key.
///
/// Each key is accepted in only one encoding, because a device's id is the digest of these bytes. A
/// second encoding would let one passkey be paired under two names.
pub fn enrol(key_info: &[u8]) -> Result<Vec<u8>> {
    let info = SubjectPublicKeyInfoRef::from_der(key_info).map_err(|_| malformed())?;
    match info.algorithm.oid {
        ELLIPTIC_CURVE => p256_point(&info).map(<[u8]>::to_vec),
        RSA => rsa_key(&info).map(|_| key_info.to_vec()),
        other => Err(Reason::DeviceInvalid
            .because(format!("the passkey must be ES256 or RS256, and its algorithm is {other}"))),
    }
}

/// Whether a stored key made this signature. The key alone decides which algorithm is used.
pub(super) fn verifies(stored: &[u8], message: &[u8], signature: &[u8]) -> bool {
    if stored.first() == Some(&DER_SEQUENCE) {
        let info = SubjectPublicKeyInfoRef::from_der(stored).map_err(|_| malformed());
        let key = info.and_then(|info| rsa_key(&info));
        return key
            .is_ok_and(|key| key.verify(&RSA_PKCS1_2048_8192_SHA256, message, signature).is_ok());
    }
    let key = VerifyingKey::from_sec1_bytes(stored);
    key.and_then(|key| key.verify(message, &Signature::from_der(signature)?)).is_ok()
}

fn malformed() -> Refusal {
    Reason::DeviceInvalid.because("the passkey's public key is malformed")
}

fn p256_point<'a>(info: &SubjectPublicKeyInfoRef<'a>) -> Result<&'a [u8]> {
    let curve = info.algorithm.parameters_oid().map_err(|_| malformed())?;
    ensure!(
        curve == P256,
        Reason::DeviceInvalid,
        format!("an ES256 passkey must be on the curve P-256, and this one is on {curve}")
    );
    let is_sound = |point: &&[u8]| {
        point.first() == Some(&UNCOMPRESSED_POINT) && VerifyingKey::from_sec1_bytes(point).is_ok()
    };
    info.subject_public_key.as_bytes().filter(is_sound).ok_or_else(malformed)
}

fn rsa_key<'a>(info: &SubjectPublicKeyInfoRef<'a>) -> Result<RsaPublicKeyComponents<&'a [u8]>> {
    let is_rsa = info.algorithm.oid == RSA && info.algorithm.parameters == Some(AnyRef::NULL);
    let encoded = info.subject_public_key.as_bytes().filter(|_| is_rsa).ok_or_else(malformed)?;
    let numbers = Vec::<UintRef<'a>>::from_der(encoded).map_err(|_| malformed())?;
    let [modulus, exponent] = &numbers[..] else { return Err(malformed()) };
    let (n, e) = (modulus.as_bytes(), exponent.as_bytes());

    let bits = n.len() * 8 - n.first().map_or(0, |byte| byte.leading_zeros() as usize);
    ensure!(
        RSA_BITS.contains(&bits),
        Reason::DeviceInvalid,
        format!("an RS256 passkey must have 2048 to 8192 bits, and this one has {bits}")
    );
    ensure!(
        e == RSA_EXPONENT,
        Reason::DeviceInvalid,
        "an RS256 passkey must have the public exponent 65537"
    );
    let is_odd = n.last().is_some_and(|byte| byte % 2 == 1);
    ensure!(is_odd, Reason::DeviceInvalid, "an RS256 passkey must have an odd modulus");
    Ok(RsaPublicKeyComponents { n, e })
}
