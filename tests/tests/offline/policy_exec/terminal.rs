//! At a terminal, which `script` provides.

use hf_tests::{Running, can_confine, machine_has};

use crate::policy_exec::site::Site;

/// An interactive shell outside the sandbox.
struct Keyboard {
    shell: Running,
    _site: Site,
}

impl Keyboard {
    fn new() -> Option<Self> {
        let site = Site::new();
        let script = "exec env --default-signal TERM=dumb script -qec 'bash --norc -i' /dev/null";
        let is_able =
            can_confine() && machine_has("script and bash", "command -v script && command -v bash");
        is_able.then(|| Keyboard { shell: site.start(script), _site: site })
    }

    /// Types `keys`, and reads up to a line that has `word`. What is typed is echoed, so a command
    /// prints its word in two halves.
    #[track_caller]
    fn press(&mut self, keys: &str, word: &str) -> String {
        self.shell.send(keys);
        let mut seen = String::new();
        while !seen.contains(word) {
            seen += &self.shell.read_line();
        }
        seen
    }
}

/// Says when it runs, when it goes on, and when it is interrupted.
const WAITER: &str = r#"perl -e '$SIG{CONT} = sub { print "go"."es on\n" }; print "run"."ning\n"; select undef, undef, undef, 0.05 while 1'"#;

#[test]
fn a_job_is_suspended_continued_and_interrupted() {
    let Some(mut keyboard) = Keyboard::new() else { return };
    keyboard.press(&format!("policy-exec -- {WAITER}\n"), "running");
    keyboard.press("\x1a", "Stopped");
    keyboard.press("fg\n", "goes on");
    keyboard.press("\x03", "^C");
    keyboard.press("echo status=$?\n", "status=130");
}

#[test]
fn a_shell_inside_has_jobs_of_its_own() {
    for shell in ["bash --norc -i", "sh -i"] {
        let Some(mut keyboard) = Keyboard::new() else { return };
        keyboard.press(&format!("INSIDE=yes policy-exec -- {shell}\n"), shell);
        keyboard.press("echo inside=$INSIDE $(tty)\n", "inside=yes /dev/");
        keyboard.press(&format!("{WAITER}\n"), "running");
        keyboard.press("\x1a", "Stopped");
        keyboard.press("fg\n", "goes on");
        keyboard.press("\x03", "^C");
        keyboard.press("echo inside=$INSIDE; exit 7\n", "inside=yes");
        let seen = keyboard.press("echo status=$? en''d\n", " end");
        assert!(seen.contains("status=7"), "{shell}: {seen}");
    }
}

#[test]
fn a_script_has_its_terminal_again_afterwards() {
    let Some(mut keyboard) = Keyboard::new() else { return };
    let script = r#"sh -c 'policy-exec -- bash --norc -ic "sleep 0; echo in""side"; read line; echo got=$line'"#;
    keyboard.press(&format!("{script}\n"), "inside");
    keyboard.press("word\n", "got=word");
}

#[test]
fn a_program_that_suspends_itself_gives_the_shell_back() {
    let Some(mut keyboard) = Keyboard::new() else { return };
    keyboard.press("policy-exec -- sh -c 'kill -TSTP $$; echo go\"\"es on'\n", "Stopped");
    keyboard.press("fg\n", "goes on");
}

#[test]
fn nothing_can_be_typed_into_the_terminal() {
    let Some(mut keyboard) = Keyboard::new() else { return };
    // Where the kernel itself refuses TIOCSTI, the error is EIO.
    let typist =
        r#"perl -e '$key = " "; print ioctl(STDIN, 0x5412, $key) ? "typed" : $! + 0, " en"."d\n"'"#;
    assert!(!keyboard.press(&format!("{typist}\n"), " end").contains("1 end"));
    assert!(keyboard.press(&format!("policy-exec -- {typist}\n"), " end").contains("1 end"));
}
