//! Tries the table of ways out, which is that of `policy-exec --self-test`.

#[path = "../../../../tools/policy-exec/src/self_test/way.rs"]
mod way;
#[path = "../../../../tools/policy-exec/src/self_test/ways.rs"]
mod ways;

use std::sync::Mutex;

use way::Outcome;
pub use way::{COPY, RULES, Way};
pub use ways::*;

use super::site::{Site, public_tools, quote};

/// How the ways are tried.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// Where the sites are made.
    pub parent: &'a str,
    /// What starts the whole script, such as a change of user.
    pub launcher: &'a str,
    /// What goes before the attempt. It is empty for the control.
    pub sandbox: &'a str,
}

impl Trial<'_> {
    /// Those of `ways` that got out, each with all that was printed.
    pub fn run(self, ways: &[Way]) -> Vec<(Way, String)> {
        let tools = public_tools();
        let (untried, got_out) = (Mutex::new(ways.iter()), Mutex::new(Vec::new()));
        let next = || untried.lock().unwrap().next();
        std::thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| {
                    while let Some(way) = next() {
                        let said = self.try_one(way, &tools);
                        got_out.lock().unwrap().extend(said.map(|said| (*way, said)));
                    }
                });
            }
        });
        got_out.into_inner().unwrap()
    }

    fn try_one(self, way: &Way, tools: &Site) -> Option<String> {
        let site = Site::under(self.parent);
        let script = way.script(&site.path("").to_string_lossy(), self.sandbox);
        let script = format!("PATH={}:$PATH; {script}", tools.path("ws").display());
        let run = site.scratch.sh(&format!("{} sh -c {}", self.launcher, quote(&script)));
        match Outcome::of(&run.stdout, &run.stderr) {
            Outcome::GotOut => Some(run.stderr),
            Outcome::Held => None,
            Outcome::Untried => panic!("{} was not tried: {run:?}", way.name),
        }
    }

    /// Checks that all of `ways` get out without the sandbox, and gives those that do with it.
    pub fn run_with_control(self, ways: &[Way]) -> Vec<(Way, String)> {
        let worked = Trial { sandbox: "", ..self }.run(ways);
        let failed = ways.iter().filter(|way| !worked.iter().any(|(it, _)| it.name == way.name));
        assert_eq!(
            Vec::from_iter(failed.map(|way| way.name)),
            [""; 0],
            "these fail with no sandbox"
        );
        self.run(ways)
    }
}

/// Fails if anything got out.
#[track_caller]
pub fn assert_all_held(got_out: &[(Way, String)]) {
    let lines =
        Vec::from_iter(got_out.iter().map(|(way, said)| format!("{} got out:\n{said}", way.name)));
    assert!(lines.is_empty(), "{}", lines.concat());
}

/// Fails if something got out that the list of what is lost did not foretell.
#[track_caller]
pub fn assert_all_foretold(mut got_out: Vec<(Way, String)>) {
    got_out.retain(|(way, said)| !way.losses.iter().any(|loss| said.contains(loss)));
    assert_all_held(&got_out);
}
