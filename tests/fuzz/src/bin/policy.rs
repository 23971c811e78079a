//! A policy file that is accepted prints as one that reads back the same.
#![no_main]

use hf_policy::{Policy, Workspace};

fn reprint(text: &str) -> Option<String> {
    let mut policy = Policy::new(Workspace::new(".".as_ref()).unwrap());
    policy.add_file("policy", text).ok().map(|()| policy.to_toml())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(printed) = reprint(text) {
        assert_eq!(reprint(&printed), Some(printed));
    }
});
