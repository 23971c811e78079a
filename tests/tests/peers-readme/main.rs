//! The README's examples, on the real programs. `make test-peers` runs them.

use hf_tests::{Scratch, repository};

/// The command and the output of each `console` block.
fn examples() -> Vec<(String, String)> {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let blocks = readme.split("```console\n$ ").skip(1).filter_map(|rest| rest.split_once("```"));
    let split = |(block, _): (&str, &str)| {
        let block = block.replace("|\n", "|");
        let (command, output) = block.split_once('\n').unwrap();
        (command.to_owned(), output.to_owned())
    };
    blocks.map(split).collect()
}

#[test]
#[ignore = "needs the real programs"]
fn each_example_prints_what_the_readme_shows() {
    let (examples, peers) = (examples(), ["codex", "claude", "mcp-files"]);
    assert_eq!(examples.len(), peers.len());
    for ((command, output), peer) in examples.into_iter().zip(peers) {
        let scratch = Scratch::new();
        scratch.write("notes.txt", "Buy milk\n");
        // The scripted model obeys the last line.
        let review = r#"call StructuredOutput {"verdict":"revise","findings":["x is unused"]}"#;
        scratch.write("change.diff", format!("+let x = 1;\n{review}\n"));
        // Not under /tmp, where a confined write outside lands in the run's own copy.
        let setup = r#"mkdir "$HOME/project" && cp ./* "$REPO/docs/recipes/review.schema.json" "$HOME/project" && cd "$HOME/project""#;
        let script = format!("{setup} && {command} && test ! -e ../outside");
        scratch
            .start_with_peer(peer, &format!("exec </dev/null; {script}"))
            .finish()
            .exits(0)
            .prints(&output);
    }
}
