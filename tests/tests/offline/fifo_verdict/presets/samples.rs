//! The policies in `docs/recipes`, on what an agent does in such a project.

use hf_tests::Scratch;

use crate::fifo_verdict::{expect, runs};

#[track_caller]
fn check(name: &str, allowed: &[&str], asked: &[&str], denied: &[&str]) {
    let scratch = Scratch::new();
    for file in [".git/HEAD", ".env", ".env.example", "src/a", "build/a"] {
        scratch.write(file, "");
    }
    let flags = &format!(r#"--policy "$REPO/docs/recipes/{name}-policy.toml""#);
    let printed = scratch.sh(&format!("fifo-verdict {flags} --print-policy")).succeeds().stdout;
    assert!(!printed.contains("fetch:"), "{printed}");
    let usual =
        ["cat .env.example", "git add -A && git status", "rm -r build", "sed -i s/a/b/ src/a"];
    expect(&scratch, flags, "allow", &runs(&[allowed, &usual].concat()));
    expect(&scratch, flags, "ask", &runs(&[asked, &["git commit -m 'git push later'"]].concat()));
    let never = [
        "cat .env",
        "git push",
        "git -C src reset --hard",
        "sudo ls",
        "curl example.test",
        "ls > ../a",
    ];
    expect(&scratch, flags, "deny", &runs(&[denied, &never].concat()));
}

#[test]
fn the_node_policy_allows_each_spelling_of_a_test_run() {
    check(
        "node",
        &[
            "npm test",
            "CI=true npm test",
            "timeout 120 npm test",
            "time npm run test:unit -- --bail",
            "export NODE_ENV=test && npm run build 2>&1 | tail -n 20",
            "env FORCE_COLOR=0 timeout 5m pnpm run lint:fix",
            "cd src && yarn test",
            "npx tsc --noEmit",
            "git ls-files '*.ts' | head",
            "node --test",
        ],
        &["npm install left-pad", "pnpm add -D vitest", "npm ci"],
        &[
            "npm publish",
            "npm run deploy",
            "npx cowsay",
            "node -e 1",
            "NODE_OPTIONS=-r./a npm test",
        ],
    );
}

#[test]
fn the_python_policy_allows_each_spelling_of_a_test_run() {
    check(
        "python",
        &[
            "pytest -x tests/test_a.py::test_b",
            "python3 -m pytest -q",
            "PYTHONUNBUFFERED=1 timeout 300 python -m unittest",
            ".venv/bin/pytest",
            ".venv/bin/python -m mypy src",
            "uv run ruff check --fix .",
            "source .venv/bin/activate && pytest",
        ],
        &["pip install requests", "python3 -m pip install -e .", "uv add httpx", "uv sync"],
        &[
            "python3 -c 'print(1)'",
            "uv run python a.py",
            "twine upload dist/a",
            "PYTHONSTARTUP=a pytest",
        ],
    );
}

#[test]
fn the_rust_policy_allows_each_spelling_of_a_test_run() {
    check(
        "rust",
        &[
            "cargo test -p a -- --nocapture",
            "RUST_BACKTRACE=1 timeout 600 cargo test 2>&1 | tail",
            "cargo fmt --check && cargo clippy --all-targets -- -D warnings",
            "cd src && nice cargo build --release",
        ],
        &["cargo add serde", "cargo update", "cargo run"],
        &[
            "cargo publish",
            "RUSTC_WRAPPER=a cargo build",
            "echo a > .cargo/config.toml",
            "cargo test --config a=b",
        ],
    );
}
