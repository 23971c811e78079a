//! Identifiers that nobody can guess.

fn random() -> u128 {
    let mut bytes = [0; 16];
    // A system with no randomness cannot keep a permission id secret, so nothing may go on.
    getrandom::fill(&mut bytes).unwrap_or_else(|_| std::process::abort());
    u128::from_ne_bytes(bytes)
}

/// 32 hexadecimal digits.
pub fn token() -> String {
    format!("{:032x}", random())
}

/// A version 4 UUID.
pub fn uuid() -> String {
    let hex = token();
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
