//! What the job says of itself.

use hf_tests::{machine_has, repository};

use crate::agent_task::{AGENT, project, task};

#[test]
fn the_json_account_fits_its_schema_and_tells_of_ignored_files() {
    let Some(project) = project() else { return };
    let schema = repository().join("docs/schema/task.schema.json");
    let prompt = "run mkdir dist; echo built >dist/a; echo right >answer\ncost 0.25";
    for (check, status) in [("false", 1), ("test -s dist/a", 0)] {
        let run =
            task(&project, &format!("acp --check '{check}' --rounds 1 --summary json"), prompt);
        assert_eq!(run.stderr.contains("The check saw changes to ignored files"), status == 0);
        let account = run.exits(status).last_record();
        assert!(account["cost_usd"] == 0.25 && account["exit_code"] == status, "{account}");
        let validate = format!("result-validate --schema '{}'", schema.display());
        project.scratch.sh_with(&validate, account.to_string()).succeeds();
    }
    project.sh("ls").prints("answer\ndraft\nnotes\n");
}

#[test]
fn what_an_agent_or_a_check_says_stays_text_in_markdown() {
    let Some(project) = project().filter(|_| machine_has("cmark-gfm", "command -v cmark-gfm"))
    else {
        return;
    };
    let markup = "``` <img src=x> | [a](b) @team";
    for (check, status) in [("cat answer; false", 1), ("true", 0)] {
        let flags = format!("acp --check '{check}' --rounds 1 --summary markdown");
        let page =
            task(&project, &flags, &format!("write answer {markup}\nsay {markup}")).exits(status);
        let html =
            project.scratch.sh_with("cmark-gfm --unsafe -e table -e autolink", page.stdout).stdout;
        assert!(html.contains("<table>") && html.contains("&lt;img src=x&gt; | [a](b)"), "{html}");
        assert!(!html.contains("<img") && !html.contains("<a "), "{html}");
    }
}

#[test]
fn a_terminal_gets_a_live_line_and_a_log_gets_none() {
    let Some(project) = project().filter(|_| machine_has("script", "script -V")) else { return };
    let job = format!("agent-task acp 'write answer right' -n --keep {AGENT}");
    let shown = project.sh(&format!("TERM=xterm script -qec \"{job}\" /dev/null")).exits(0).stdout;
    assert!(shown.contains("copying the workspace") && shown.contains("\x1b[1A"), "{shown:?}");
    let logged = project.sh(&job).exits(0).stderr;
    assert!(logged.contains(": working\n") && !logged.contains('\x1b'), "{logged:?}");
}
