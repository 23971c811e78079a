//! The README's examples and the guide's commands, on the real programs.

use hf_tests::{Run, Scratch, repository};
use serde_json::json;

/// A project with a failing test. The scripted model obeys what stdin adds to its prompt.
const PROJECT: &str = r#"mkdir ~/project && cp ./* "$REPO/docs/recipes/review.schema.json" ~/project && cd ~/project
    git config --global user.name Tester; git config --global user.email tester@example.test
    : >~/data; git init -q && git add . && git commit -qm Start"#;

fn run_in_project(peer: &str, script: &str) -> Run {
    let scratch = Scratch::new();
    scratch.write("notes.txt", "Buy milk\n");
    let review = r#"call StructuredOutput {"verdict":"revise","findings":["x is unused"]}"#;
    scratch.write("change.diff", format!("+let x = 1;\n{review}\n"));
    scratch.write("add.sh", "expr $1 - $2\n");
    scratch.write("Makefile", "test:\n\t@cat ~/data 2>/dev/null; test $$(sh add.sh 2 3) = 5\n");
    let fix =
        ["run sed -i s/-/+/ add.sh; git commit -qam Add", "say add.sh subtracted. It now adds."];
    scratch.write("script", format!("play {}\n", json!([fix])));
    scratch.start_with_peer(peer, &format!("{PROJECT} && exec <script 2>&1 && {script}")).finish()
}

/// The text of each block of `page` that opens with `fence`.
fn blocks(page: &str, fence: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = page.split(fence).skip(1).filter_map(|rest| rest.split_once("```"));
    blocks.map(|(block, _)| block.replace("|\n", "|")).collect()
}

/// Without the names of attempts and the times, which differ from run to run.
fn steady(output: &str) -> Vec<Vec<&str>> {
    let is_time =
        |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('s');
    let words =
        |line| str::split(line, ' ').filter(|word| !word.starts_with("codex-") && !is_time(word));
    output.lines().map(|line| words(line).collect()).collect()
}

#[test]
#[ignore = "needs the real programs"]
fn each_example_prints_what_the_readme_shows() {
    let (examples, peers) =
        (blocks("README.md", "```console\n$ "), ["codex", "codex", "claude", "mcp-files"]);
    assert_eq!(examples.len(), peers.len());
    for (example, peer) in examples.iter().zip(peers) {
        let (command, output) = example.split_once('\n').unwrap();
        let printed = run_in_project(peer, command).exits(0).stdout;
        assert_eq!(steady(&printed), steady(output), "{printed}");
    }
}

#[test]
#[ignore = "needs the real programs"]
fn each_command_of_the_first_run_succeeds() {
    let name = "$(work-copy list --json | sed -n '1s/.*\"name\":\"\\([^\"]*\\)\".*/\\1/p')";
    let commands = blocks("docs/first-run.md", "```sh\n").concat().replace("claude-3fa9c1", name);
    // Each task reads the model's script anew. The probe is run for its refusals, and fails.
    let commands = commands
        .replace("agent-task", "<script agent-task")
        .replace("-- make test", "-- make test && exit 9");
    run_in_project("claude", &format!("set -e\n{commands}make test; grep read:~/data policy.toml"))
        .exits(0);
}

#[test]
fn the_readme_names_every_tool_to_install() {
    let install = blocks("README.md", "```sh\ncargo install").concat();
    for tool in std::fs::read_dir(repository().join("tools")).unwrap() {
        let tool = tool.unwrap().file_name();
        assert!(install.split_whitespace().any(|word| word == tool), "{tool:?}");
    }
}
