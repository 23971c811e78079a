//! How far each budget can be overshot. With `WRITE_MANUAL` set, what is seen becomes the agent's
//! row under BUDGETS in harness-agents(7); otherwise it must be that row.

use std::sync::Mutex;

use hf_tests::repository;

use crate::agents::site::Site;

const PLAY: &str =
    r#"play [["run echo 1 >>steps","run echo 2 >>steps; sh wait.sh","run echo 3 >>steps"]]"#;
/// Holds the second command until the run is stopped, unless it was warned that nothing will.
const WAIT: &str = "until grep -qE 'can overshoot|session.finished' events; do sleep 0.1; done";

/// Runs the play under a budget that its first call uses up. Gives how many further commands began
/// and whether the flag got a warning, or `None` if it is refused.
fn past(site: &Site, flags: &str, reason: &str) -> Option<(usize, bool)> {
    site.scratch.write("work/steps", "");
    site.scratch.write("work/events", "");
    site.scratch.write("work/wait.sh", WAIT);
    let command =
        site.command(&format!("--skip-permissions --events events {flags} --prompt '{PLAY}'"));
    let run = site.start(&format!("{command} </dev/null")).finish();
    if run.code == 2 && run.stderr.contains("cannot take") {
        return None;
    }
    // Vibe sometimes misses an interrupt that crosses its request, and is then ended.
    let is_ended = site.agent.row == "vibe" && run.stderr.contains("ignored the interrupt");
    let events = run.exits(if is_ended { 5 } else { 1 }).events();
    assert_eq!(events.one("turn.finished")["reason"], reason, "{flags}");
    let flag = flags.split(' ').next().unwrap();
    let warnings = events.summary("notice", "level message");
    let is_warned = warnings.iter().any(|it| it.starts_with("warning") && it.contains(flag));
    Some((site.read("steps").lines().filter(|step| *step != "1").count(), is_warned))
}

fn metered(site: &Site, flags: &str, reason: &str) -> &'static str {
    match past(site, &format!("{flags} {}", site.agent.unreviewed), reason) {
        None => "refused",
        Some((0 | 1, false)) => "1 call",
        Some((2, true)) => "turn",
        seen => panic!("{flags}: the commands past it, and whether it got a warning: {seen:?}"),
    }
}

pub fn overshoot(site: &Site) {
    let steps = match past(site, "--max-steps 1", "max_steps") {
        Some((0, false)) => "0",
        Some((0 | 1, true)) => "1",
        seen => panic!("the commands past --max-steps, and whether it got a warning: {seen:?}"),
    };
    assert!(site.read("steps").starts_with("1\n"), "the step within the limit did not run");
    let tokens = metered(site, "--max-total-tokens 1", "max_total_tokens");
    let price = if site.agent.reports_cost { "" } else { "--price 3,0.3,15" };
    let cost = metered(site, &format!("--max-cost 0.000001 {price}"), "max_cost");
    check_row(&[&site.agent.row.replace('-', "\\-"), steps, tokens, cost].join("\t"));
}

fn check_row(seen: &str) {
    static PAGE: Mutex<()> = Mutex::new(());
    let _turn = PAGE.lock();
    let path = repository().join("man/harness-agents.7");
    let page = std::fs::read_to_string(&path).unwrap();
    let (before, section) = page.split_once(".SH BUDGETS\n").unwrap();
    let name = seen.split('\t').next();
    let row = section.lines().find(|line| line.split('\t').next() == name).unwrap();
    if std::env::var_os("WRITE_MANUAL").is_some() {
        let section = section.replacen(&format!("\n{row}\n"), &format!("\n{seen}\n"), 1);
        return std::fs::write(path, format!("{before}.SH BUDGETS\n{section}")).unwrap();
    }
    assert_eq!(seen, row, "seen, and what harness-agents(7) says");
}
