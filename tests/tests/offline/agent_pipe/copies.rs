//! A confined agent's private copy. What a copy holds and delivers is tested with `work-copy`.

use hf_tests::{Live, Project, Run, Signal, can_confine};
use serde_json::{Value, json};

const CHECKOUT: &str = "git init -q -b main && mkdir src node_modules && echo one >src/a && \
    echo one >src/b && printf '.env\\nnode_modules\\n' >.gitignore && echo KEY=canary >.env && \
    echo old >node_modules/dep && git add . && git commit -qm first";

/// A checkout, and what starts a command on one kind of system.
struct Site {
    project: Project,
    system: &'static str,
}

/// Runs `scenario` with the copy at the workspace's path, and then at another.
fn on_each_system(scenario: impl Fn(&Site)) {
    if can_confine() {
        for system in ["", "without namespaces"] {
            let project = Project::new();
            project.sh(CHECKOUT).succeeds();
            eprintln!("on the system {system:?}");
            let site = Site { project, system };
            scenario(&site);
            site.project.scratch.wait_until_no_process_is_left();
        }
    }
}

impl Site {
    fn script(&self, gate: &str, flags: &str) -> String {
        let agent = format!("agent-pipe acp {flags} -- scripted-agent");
        format!("{} fifo-verdict --preset work {gate} -- {agent}", self.system)
    }

    fn run(&self, gate: &str, flags: &str, prompt: &str) -> Run {
        self.project.start(&self.script(gate, flags)).feed(prompt.into()).finish()
    }

    /// The user runs `edit` while the turn, which has done `work`, waits at a question.
    fn run_beside(&self, edit: &str, work: &str) -> Run {
        let gate = format!("--ask run:true --decider '{edit}'");
        self.run(&gate, "", &format!("run {work}\nrun true"))
    }

    fn out(&self, script: &str) -> String {
        self.project.sh(script).exits(0).stdout
    }

    fn copies(&self) -> Vec<Value> {
        let mut rows = self.project.sh("work-copy list --json").succeeds().records();
        rows.retain(|row| row["name"].is_string());
        rows
    }
}

fn started(run: &Run, member: &str) -> String {
    run.events().one("session.started")[member].as_str().unwrap().to_owned()
}

fn ended(run: &Run) -> Value {
    run.events().one("turn.finished").clone()
}

#[test]
fn a_completed_turn_is_applied_with_its_commits_and_can_be_undone() {
    on_each_system(|site| {
        let before = site.project.state();
        let work = "run echo two >src/a; git commit -qam second; rm src/b; echo new >c; \
                    echo planted >node_modules/dep; cat ./.e*v";
        let run = site.run("", "", work).fails(0, "work-copy undo");
        let mut changes = ended(&run)["changes"].take();
        let files = json!([
            {"path": "c", "status": "added"},
            {"path": "src/a", "status": "modified"},
            {"path": "src/b", "status": "deleted"},
        ]);
        assert_eq!((changes["applied"].take(), changes["files"].take()), (true.into(), files));
        assert_eq!(changes["commits"][0]["id"], site.out("git rev-parse HEAD").trim());
        assert_eq!(changes["left_out"], json!([{"path": "node_modules", "reason": "ignored"}]));
        assert_eq!(site.out("git status -s; cat node_modules/dep"), " D src/b\n?? c\nold\n");
        assert!(!run.stdout.contains("canary"));

        site.out(&format!("work-copy undo {}", started(&run, "copy")));
        assert_eq!(site.project.state(), before);
    });
}

#[test]
fn a_turn_is_applied_before_its_end_is_written_and_not_sooner() {
    on_each_system(|site| {
        let mut live = Live::new(site.project.start(&site.script("", "--persistent")));
        live.prompt("run echo two >src/a\nhang");
        live.until("tool.finished");
        assert_eq!(site.out("cat src/a"), "one\n");
        live.interrupt();
        assert_eq!(live.until("turn.finished")["changes"]["applied"], false);
        assert_eq!(site.out("cat src/a"), "one\n");
        live.prompt("say done");
        assert_eq!(live.until("turn.finished")["changes"]["files"][0]["path"], "src/a");
        assert_eq!(site.out("cat src/a"), "two\n");
        live.finish().exits(0);
    });
}

#[test]
fn a_turn_that_does_not_complete_changes_nothing_and_names_its_copy() {
    on_each_system(|site| {
        let before = site.project.state();
        site.project.scratch.write("schema", r#"{"type": "object"}"#);
        let schema = format!(
            "--schema {} --schema-retries 0",
            site.project.scratch.path("schema").display()
        );
        for (flags, end, code) in [
            ("", "fail", 1),
            ("", "exit 0", 5),
            ("--max-steps 1", "run true", 1),
            (&schema, "say no", 1),
        ] {
            let run = site.run("", flags, &format!("run echo half >src/a\n{end}")).exits(code);
            assert!(run.stderr.contains(&started(&run, "copy")), "{end}: {}", run.stderr);
            assert_eq!(ended(&run)["changes"]["applied"], false, "{end}");
        }
        for signal in [Signal::TERM, Signal::KILL] {
            let script = format!("exec {}", site.script("", "--persistent"));
            let mut live = Live::new(site.project.start(&script));
            let copy = live.until("session.started")["copy"].as_str().unwrap().to_owned();
            live.prompt("run echo half >src/a\nhang");
            live.until("tool.finished");
            live.running.signal(signal);
            let stderr = live.running.wait().stderr;
            assert!(signal == Signal::KILL || stderr.contains(&copy), "{stderr}");
            site.project.scratch.wait_until_no_process_is_left();
            assert!(site.out(&format!("work-copy diff {copy}")).contains("+half"));
        }
        assert_eq!(site.project.state(), before);
    });
}

#[test]
fn resume_goes_on_in_the_kept_copy_with_what_the_user_has_done_since() {
    on_each_system(|site| {
        let failed = site.run("", "", "run echo half >src/a\ncost 0.25\nfail").exits(1);
        let [row] = &site.copies()[..] else { panic!("{:?}", site.copies()) };
        assert_eq!(
            json!([
                row["state"],
                row["agent"],
                row["prompt"],
                row["status"],
                row["reason"],
                row["cost"]
            ]),
            json!(["kept", "acp", "run echo half >src/a", "failed", "model", 0.25])
        );
        site.out("echo mine >src/b");
        let resume = format!("--resume {}", started(&failed, "session"));
        let run = site.run("", &resume, "run cat src/a src/b >both").exits(0);
        assert_eq!(started(&run, "copy"), started(&failed, "copy"));
        assert_eq!(site.out("cat src/a both"), "half\nhalf\nmine\n");
    });
}

#[test]
fn a_conflict_or_a_denied_change_fails_the_turn_and_applies_nothing() {
    on_each_system(|site| {
        site.run_beside("echo mine >src/b", "echo agent >src/a").exits(0);
        assert_eq!(site.out("cat src/a src/b; git checkout -q ."), "agent\nmine\n");

        let run =
            site.run_beside("echo mine >src/a", "echo agent | tee src/a src/b").fails(1, "src/a");
        assert_eq!(run.events().summary("turn.finished", "status reason"), ["failed conflict"]);
        assert_eq!(site.out("cat src/a src/b"), "mine\none\n");

        let before = site.project.state();
        let run = site
            .run("", "", "run echo agent >src/b; n=.mcp; echo {} >$n.json")
            .fails(4, ".mcp.json");
        assert_eq!(run.events().summary("turn.finished", "status reason"), ["failed policy"]);
        assert_eq!(site.project.state(), before);

        // Resumed, the agent hears of it, and the rest arrives.
        let resume = format!("--resume {}", started(&run, "session"));
        let run = site.run("", &resume, "echo").fails(0, ".mcp.json");
        assert!(ended(&run)["text"].as_str().unwrap().contains(".mcp.json"));
        assert_eq!(site.out("cat src/b; test ! -e .mcp.json"), "agent\n");
    });
}

#[test]
fn a_named_copy_is_shared_by_agents_and_commands_and_never_applied_by_them() {
    on_each_system(|site| {
        let before = site.project.state();
        let run = site.run("--copy try", "", "run echo two >>src/a").exits(0);
        assert_eq!(
            (started(&run, "copy"), &ended(&run)["changes"]["applied"]),
            ("try".into(), &json!(false))
        );
        site.run("", "--copy try", "run echo three >>src/a").exits(0);
        let exec = format!("{} policy-exec --copy try", site.system);
        let seen = format!(
            r#"cd src; FILE=$PWD/a {exec} -C .. --preset work -- sh -c 'cat a $FILE $0 | uniq -c | wc -l' $PWD/a"#
        );
        assert_eq!(site.out(&seen), "9\n");
        site.project
            .sh(&format!("{exec} --preset read-only -- sh -c 'echo four >>src/a'"))
            .exits(2);
        site.project.sh(&format!("{exec} --preset work --deny read:src/b -- cat src/b")).exits(1);
        assert_eq!(site.project.state(), before);
        assert_eq!(site.copies()[0]["agent"], "acp");

        site.out("work-copy apply try");
        assert_eq!(site.out("git status -s; cat src/a"), " M src/a\none\ntwo\nthree\n");
    });
}

#[test]
fn only_a_confined_agent_that_may_write_has_a_copy() {
    if !can_confine() {
        return;
    }
    let project = Project::new();
    let run = |gate: &str, flags: &str| {
        let agent =
            format!("agent-pipe acp {flags} -n --prompt 'run touch made\nfail' -- scripted-agent");
        project.sh(&format!("fifo-verdict {gate} -- {agent}"))
    };
    for gate in ["--preset read-only --confine", "--preset work --in-place"] {
        let events = run(gate, "").exits(1).events();
        assert!(events.one("session.started").get("copy").is_none(), "{gate}");
        assert!(events.one("turn.finished").get("changes").is_none(), "{gate}");
    }
    assert!(project.path("made").exists());
    run("--preset edit --copy a", "").fails(2, "add --confine");
    run("--preset edit", "--copy a").fails(2, "--confine-policy");
    run("--preset work --copy a", "--in-place").fails(2, "cannot be used together");
    run("--preset work --copy ../a", "").exits(2);
}

#[test]
fn the_gate_judges_the_copy_and_events_give_the_workspaces_paths() {
    on_each_system(|site| {
        site.out("mkdir private; echo x >private/a; ln -s ../private/a node_modules/old-link");
        // As a script, whose words the gate cannot read.
        site.out("echo 'ln -sf private/a link; ln -sfn private other' >links");
        // Only the copy has the first link, and under an overlay only its mount has the second.
        let prompt = "run sh links; pwd\nread link\nread node_modules/old-link\nread src/a";
        let run = site.run("--ask 'read:private/**' --decider false", "", prompt).exits(0);
        let (events, root) = (run.events(), site.out("pwd"));
        assert_eq!(
            events.summary("permission.resolved", "decision"),
            ["allow", "deny", "deny", "allow"]
        );
        assert_eq!(events.of("tool.finished")[0]["output"], root);
        assert_eq!(started(&run, "cwd"), root.trim());
        for event in events.all().iter().filter(|it| it.get("call").is_some()) {
            assert!(!event.to_string().contains("harness-filters/copies"), "{event}");
        }
        assert!(!run.stderr.contains("outside the workspace"), "{}", run.stderr);

        site.out("rm link other");
        let stop = "--hard-stop 'read:private/**'";
        let run = site.run("", stop, "run sh links\nread other/a").exits(0);
        assert_eq!(run.events().summary("permission.resolved", "by"), ["fifo", "hard-stop"]);
    });
}

#[test]
fn the_runs_own_files_are_not_in_the_copy_and_what_it_obeys_cannot_come_out_changed() {
    on_each_system(|site| {
        site.out("echo '' >rules.toml; echo '' >stops.toml; git add .; git commit -qm rules");
        let gate = "--policy rules.toml --audit-file audit --log-file log";
        let flags = "--trace trace --hard-stop-file stops.toml --history-file chat --save-history";
        let script =
            format!("{} >out 2>err; status=$?; cat out; exit $status", site.script(gate, flags));
        let run = |prompt: &str| site.project.start(&script).feed(prompt.into()).finish();
        let listed = run("run ls; git status -s").exits(0);
        assert_eq!(
            listed.events().summary("tool.finished", "output"),
            ["node_modules\nrules.toml\nsrc\nstops.toml\n"]
        );
        for file in ["rules", "stops"] {
            run(&format!("run n={file}; echo '#' >>$(echo $n).toml")).exits(4);
        }
        assert_eq!(site.out("git diff --stat"), "");
    });
}

#[test]
fn one_run_cannot_reach_the_copy_of_another() {
    on_each_system(|site| {
        let state = site.project.home().with_file_name("state");
        let run = |script: &str| {
            site.project.sh(&format!("export XDG_STATE_HOME={}; {script}", state.display()))
        };
        run("policy-exec --preset work --copy a -- sh -c 'echo marker >src/a'").exits(0);
        let search = "grep -rlx marker $XDG_STATE_HOME";
        run(search).exits(0);
        run(&format!("{} policy-exec --preset work --copy b -- {search}", site.system)).prints("");
        run(&format!("policy-exec --preset work -- {search}")).prints("");
    });
}

#[test]
fn eight_agents_under_make_work_in_one_checkout() {
    on_each_system(|site| {
        let prompt = "-n --prompt 'run echo $* >$@; $(ALSO)'";
        let makefile = format!(
            "all: $(foreach n,1 2 3 4 5 6 7 8,$(SET)-$n)\n$(SET)-%:\n\t@{} >../$@.log\n",
            site.script("", prompt)
        );
        std::fs::write(site.project.home().join("Makefile"), makefile).unwrap();
        site.out("make -j8 -f ../Makefile SET=apart ALSO=true");
        assert_eq!(site.out("cat apart-*"), "1\n2\n3\n4\n5\n6\n7\n8\n");

        // Each run that arrives has all its work, and one that does not has none.
        site.project.sh("make -k -j8 -f ../Makefile SET=same ALSO='echo $* >>src/a'");
        let arrived = site.out("cat same-*");
        assert_eq!(site.out("tail -n +2 src/a | sort"), arrived);
        let conflicts = site.out(r#"cat ../same-*.log | grep -c '"reason":"conflict"' || true"#);
        assert_eq!(conflicts.trim(), (8 - arrived.lines().count()).to_string());
    });
}

#[test]
fn a_warning_about_the_sandbox_reaches_stderr_once_through_every_last_stage() {
    if !can_confine() {
        return;
    }
    let project = Project::new();
    // The proxy refuses the name without looking it up.
    let fetch = r#"python3 -c 'import urllib.request as r; r.urlopen("http://refused.invalid/")' 2>/dev/null"#;
    std::fs::write(project.path("job"), fetch).unwrap();
    std::fs::write(project.home().join("work.toml"), "presets = ['work']").unwrap();
    let agent = "acp -n --prompt 'run sh job' -- scripted-agent";
    let gated = format!("fifo-verdict --preset work -- agent-pipe {agent}");
    let alone = "agent-pipe --skip-permissions --confine-policy ../work.toml";
    let held = "agent-session start a --preset work -- agent-pipe acp -- scripted-agent";
    for script in [
        format!("{gated} >/dev/null"),
        format!("{gated} | cat"),
        format!("{gated} | event-render -v"),
        format!("{gated} | event-render --summary json"),
        format!("{gated} 2>/dev/null | event-render"),
        format!("{gated} 2>/dev/null | result-validate --turn"),
        format!("{alone} {agent} | result-validate --turn"),
        format!("{alone} {}", agent.replace("--prompt", "-p")),
        format!("{held}; agent-session send a 'run sh job' | event-render; agent-session stop a"),
    ] {
        let stderr = project.sh(&script).exits(0).stderr;
        let told = stderr.lines().filter(|line| line.contains("fetch:refused.invalid")).count();
        assert_eq!(told, 1, "{script}: {stderr}");
    }
}

#[test]
fn a_failure_names_what_the_sandbox_withheld() {
    on_each_system(|site| {
        let run = |flags: &str, prompt: &str| {
            let script = format!("DEPLOY_TOKEN=canary {}", site.script("", flags));
            site.project.start(&script).feed(prompt.into()).finish().stderr
        };
        // The second ends before its first turn.
        for stderr in [run("", "fail"), run("--resume gone", "hello")] {
            assert_eq!(stderr.matches("DEPLOY_TOKEN").count(), 1, "{stderr}");
            assert!(stderr.contains(".env") && !stderr.contains("canary"), "{stderr}");
        }
        assert_eq!(run("", "say fine"), "");
    });
}
