# shellcheck shell=sh disable=SC2016,SC2034
toolchains=rust
prepare='cargo init -q --name app --vcs git; echo /target >.gitignore; cargo add -q one
    echo "fn main() { println!(\"{}\", one::NAME) } #[test] fn runs() { main() }" >src/main.rs
    cargo build -q'
cached='cargo clean -q; cargo test -q --offline; cargo run -q --offline'
add='cargo add -q two; sed -i s/one::/two::/ src/main.rs; cargo run -q'
