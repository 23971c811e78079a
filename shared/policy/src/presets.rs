//! The built-in policies.

/// The names of the presets. Each holds the one before it.
pub const PRESETS: [&str; 3] = ["read-only", "edit", "work"];

/// A preset's policy file.
pub fn text(name: &str) -> Option<&'static str> {
    match name {
        "read-only" => Some(include_str!("../presets/read-only.toml")),
        "edit" => Some(include_str!("../presets/edit.toml")),
        "work" => Some(include_str!("../presets/work.toml")),
        _ => None,
    }
}
