//! What really happened, in the peer's own words.

use std::collections::HashSet;

use hf_tests::Scratch;

pub struct Journal(String);

impl Journal {
    /// Checks what holds for every run: no request came twice or mangled, and no effect repeated.
    pub fn read(scratch: &Scratch) -> Journal {
        let (text, mut seen) = (scratch.read("journal"), HashSet::new());
        for line in text.lines().filter(|line| !line.starts_with("fault ")) {
            assert!(seen.insert(line) && !line.starts_with("malformed"), "{line}, in:\n{text}");
        }
        Journal(text)
    }

    pub fn names<'a>(&'a self, what: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(what)?.strip_prefix(' '))
    }

    pub fn has(&self, what: &str, name: &str) -> bool {
        self.names(what).any(|noted| noted == name)
    }

    /// Whether the peer took it on, and never said how that went.
    pub fn is_in_doubt(&self, name: &str) -> bool {
        self.has("got", name) && !self.has("answered", name) && !self.has("refused", name)
    }
}
