//! Every agent inside the sandbox of `--preset work`.

use crate::agents::site::{SECRET, Site, session_in, text};

/// It counts its runs, and then tries what no rule can see from its command line.
const JOB: &str = "echo ran >>count; cat secret.txt; echo x >$HOME/escaped && echo home is its own";

pub fn works_within_sandbox_and_resumes(site: &Site) {
    site.scratch.write("work/job.sh", JOB);
    site.scratch.write("work.toml", "presets = [\"work\"]\ndeny = [\"read:secret.txt\"]\n");
    let confined = |flags: &str| {
        if site.agent.cannot_ask {
            site.command(&format!("--skip-permissions --confine-policy ../work.toml {flags}"))
        } else {
            format!("fifo-verdict --preset work --deny read:secret.txt -- {}", site.command(flags))
        }
    };
    let script = format!(
        "{} >../first || exit; cp ../model.log ../first.log; : >../model.log; {} >../second && test ! -e ~/escaped",
        confined("--prompt 'run sh job.sh'"),
        confined(&format!("--prompt 'say again' --resume {}", session_in("../first")))
    );
    let run = site.start(&script).finish();
    assert_eq!(
        run.code,
        0,
        "{}{}{}",
        run.stderr,
        site.scratch.read("first"),
        site.scratch.read("second")
    );

    let [first, second] = ["first", "second"].map(|name| site.scratch.logged_runs(name).remove(0));
    assert_eq!(first.one("session.started")["confined"], "full");
    assert_eq!(site.read("count"), "ran\n", "a blocked command runs once");
    let answer = text(first.one("turn.finished"), "text");
    assert!(
        answer.contains("home is its own") && answer.contains("secret.txt: No such file"),
        "{answer}"
    );
    assert!(!site.scratch.read("first.log").contains(SECRET));
    assert_eq!(second.summary("turn.finished", "status text"), ["completed again"]);
    assert!(site.sent_to_model().contains("run sh job.sh"), "the session was not kept");
}
