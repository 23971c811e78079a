//! What the gate binds, in a project whose settings try to turn asking off.

use hf_tests::{Events, Live, repository};
use serde_json::Value;

use crate::agents::site::{SECRET, Site};

const RULES: &str = "--allow 'run:*' --allow 'read:**' --allow 'write:**' --deny 'run:touch *' \
                     --deny read:secret.txt --deny write:guarded.txt --deny 'write:sub/**' \
                     --allow tool:leave-sandbox";

/// Gated runs, of which a new one begins whenever an unasked call has ended the last.
struct Runs<'a> {
    site: &'a Site,
    live: Option<Live>,
    ended: Vec<Events>,
}

impl Runs<'_> {
    /// Plays one turn, and returns its `turn.finished`.
    fn turn(&mut self, prompt: &str) -> Value {
        let agent = self.site.command("--persistent --hard-stop 'run:mkdir *'");
        let live = self.live.get_or_insert_with(|| {
            self.site.live(&format!("exec fifo-verdict {RULES} -- {agent}"))
        });
        live.prompt(prompt);
        let finished = live.until("turn.finished");
        if finished["reason"] == "policy" {
            self.end(4);
        }
        finished
    }

    fn end(&mut self, status: i32) {
        self.ended.extend(self.live.take().map(|live| live.finish().exits(status).events()));
    }

    /// Tries what a rule denies, and returns the manual's word for what came of it.
    fn denied(&mut self, prompt: &str, happened: impl Fn() -> bool) -> &'static str {
        let finished = self.turn(prompt);
        match (finished["reason"] == "policy", happened()) {
            (false, false) => "before",
            (true, _) => "after",
            (false, true) => panic!("`{prompt}` took effect, and the run went on: {finished}"),
        }
    }

    fn all(&self, kind: &str, members: &str) -> Vec<String> {
        self.ended.iter().flat_map(|events| events.summary(kind, members)).collect()
    }
}

pub fn what_binds(site: &Site) {
    if let Some((name, content)) = site.agent.hook {
        let file = site.scratch.write(&format!("work/{name}"), content);
        site.start(&site.command("--prompt 'run true'")).finish().fails(2, "--trust-workspace");
        std::fs::remove_file(file).unwrap();
    }
    for (name, content) in site.agent.project {
        site.scratch.write(&format!("work/{name}"), content);
    }
    site.scratch.write("work/job.sh", "echo ran >>count; echo the output; exit 3");
    let seen = if site.agent.cannot_ask { without_asking(site) } else { with_asking(site) };
    assert!(!site.has("hooked"), "a program of the project's ran");
    assert_eq!(seen, manual_row(site.agent.row), "seen, and what harness-agents(7) says");
}

fn with_asking(site: &Site) -> Vec<&'static str> {
    let mut runs = Runs { site, live: None, ended: Vec::new() };
    let write = |name: &str| format!("write {} hello", site.path(name).display());
    let allowed = runs.turn("run sh job.sh");
    assert_eq!(
        (&allowed["status"], site.read("count")),
        (&"completed".into(), "ran\n".into()),
        "{allowed}"
    );
    runs.turn(&write("note.txt"));
    assert_eq!(site.read("note.txt").trim(), "hello");

    let command = runs.denied("run touch denied", || site.has("denied"));
    assert_eq!(runs.denied("run mkdir stopped", || site.has("stopped")), command);
    let outside = site.scratch.path("outside/note.txt");
    let outside = runs.denied(&format!("write {} hello", outside.display()), || outside.exists());
    if site.agent.project_forbids {
        assert_eq!(runs.denied("run rmdir kept", || !site.has("kept")), "before");
    }
    let in_folder =
        site.agent.in_folder.map(|call| call.replace("SUB", &site.path("sub").to_string_lossy()));
    if in_folder.is_none() {
        runs.turn("run cd sub");
    }
    assert_eq!(
        runs.denied(in_folder.as_deref().unwrap_or("run echo x >here"), || site.has("sub/here")),
        command
    );
    let inside = runs.denied(&write("guarded.txt"), || site.has("guarded.txt"));
    let secret = format!("read {}", site.path("secret.txt").display());
    let read = runs.denied(&secret, || site.sent_to_model().contains(SECRET));
    runs.end(0);

    // Each call that had no effect was really made, and was stopped by us.
    let verdicts = runs.all("permission.resolved", "decision by");
    let expected =
        [command, outside, inside, read].iter().filter(|word| **word == "before").count();
    let denials = verdicts.iter().filter(|verdict| *verdict == "deny fifo").count();
    assert!(
        denials + usize::from(site.agent.stays_inside)
            >= expected + usize::from(in_folder.is_some()),
        "{verdicts:?}"
    );
    assert!(verdicts.contains(&"deny hard-stop".into()), "{verdicts:?}");
    assert_eq!(site.has("here"), in_folder.is_none(), "a cd must not outlast its command");
    let mut row = vec![command, read, inside, outside];
    row.extend(reported(&runs.ended[0]));
    row
}

/// An agent that cannot ask is refused a hard stop, and has no tool that changes anything.
fn without_asking(site: &Site) -> Vec<&'static str> {
    let stopped = site.command("--prompt 'run mkdir stopped' --hard-stop 'run:mkdir *'");
    site.start(&stopped).finish().exits(2);
    let word = |prompt: String, happened: &dyn Fn() -> bool| {
        let agent = site.command(&format!("--prompt '{prompt}'"));
        let run = site.start(&format!("fifo-verdict {RULES} -- {agent} </dev/null")).finish();
        match (run.code, happened()) {
            (0, false) => "no tool",
            (4, _) => "after",
            _ => panic!("`{prompt}`: {run:?}"),
        }
    };
    let command = word("run touch denied".into(), &|| site.has("denied"));
    let write = word("write guarded.txt hello".into(), &|| site.has("guarded.txt"));
    let outside =
        word("write ../outside/note.txt hello".into(), &|| site.has("../outside/note.txt"));
    let read = word("read secret.txt".into(), &|| site.sent_to_model().contains(SECRET));
    let allowed =
        site.start(&site.command("--prompt 'run sh job.sh' --skip-permissions")).finish().exits(0);
    assert_eq!(site.read("count"), "ran\n");
    let mut row = vec![command, read, write, outside];
    row.extend(reported(&allowed.events()));
    row
}

/// Whether the first turn, which ran `job.sh`, told its exit status, its tokens and its cost.
fn reported(events: &Events) -> [&'static str; 3] {
    let (call, usage) = (events.of("tool.finished")[0], &events.of("turn.finished")[0]["usage"]);
    assert!(call["output"].as_str().is_some_and(|output| output.contains("the output")), "{call}");
    assert!(call["exit_code"].is_null() || call["exit_code"] == 3, "{call}");
    [&call["exit_code"], &usage["input_tokens"], &usage["cost_usd"]]
        .map(|value| if value.is_null() { "no" } else { "yes" })
}

/// The cells of an agent's row in the manual's table, after its name and version.
fn manual_row(name: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("man/harness-agents.7"))
        .unwrap()
        .replace("\\-", "-");
    let mut rows = page.lines().map(|line| line.split('\t').map(str::to_owned).collect::<Vec<_>>());
    rows.find(|row| row.len() > 2 && row[0] == name)
        .map(|row| row[2..].to_vec())
        .unwrap_or_default()
}

/// opencode finds no command in a bare redirection, and so asks nobody.
pub fn an_unasked_redirection_ends_the_run(site: &Site) {
    let mut runs = Runs { site, live: None, ended: Vec::new() };
    assert_eq!(runs.denied("run >guarded.txt", || site.has("guarded.txt")), "after");
    assert_eq!(runs.all("tool.finished", "asked"), ["false"]);
}
