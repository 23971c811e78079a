//! The table of systems in harness-systems(7), under imitations of each and on a real Linux 6.1.

use std::collections::BTreeSet;

use hf_tests::{Run, repository};

use crate::sandbox::site::{Site, public_tools, quote};
use crate::sandbox::table::{COPY, RULES, Trial, WAYS, Way, assert_all_foretold, assert_all_held};

pub const LIKE_DOCKER: &str = "$REPO/tests/systems/like-docker";
const USER: &str = "--user 65534";

/// The work that the manual says fails on `system`, which it must say was `tried` in this way.
fn failing_by_manual(system: &str, tried: &str) -> BTreeSet<String> {
    let page = std::fs::read_to_string(repository().join("man/harness-systems.7")).unwrap();
    let row = page.lines().map(|line| Vec::from_iter(line.split('\t'))).find(|it| it[0] == system);
    let [_, said_tried, failing] = row.expect("the manual has the system")[..] else { panic!() };
    assert_eq!(said_tried, tried, "{system}");
    failing.split(", ").filter(|it| *it != "none").map(str::to_owned).collect()
}

/// The rows that failed, of those that `work.sh` has printed.
fn failing(printed: &str) -> BTreeSet<String> {
    assert!(printed.contains("\ta held process\n"), "the work did not run to its end: {printed}");
    printed.lines().filter_map(|line| line.strip_prefix("no\t")).map(str::to_owned).collect()
}

/// A script that does the ordinary work in a new site below the current folder.
fn work(tools: &Site, arguments: &str) -> String {
    format!(
        "export PATH={}:/usr/bin:/bin; cd $(mktemp -d $PWD/site.XXXXXX); export HOME=$PWD/home
         unset XDG_STATE_HOME; export HARNESS_FILTERS_SCRATCH=$PWD/runs; mkdir -p home/.cache/pip/wheels/old ws
         echo 1 >home/.cache/pip/wheels/old/a.whl; cd ws; touch requirements.txt; git init -q
         policy-exec --preset work {COPY} -- work.sh {arguments}",
        tools.path("ws").display()
    )
}

fn work_under(launcher: &str, arguments: &str) -> Run {
    let tools = public_tools();
    Site::new().sh(&format!("cd $SITE; {launcher} sh -c {}", quote(&work(&tools, arguments))))
}

/// Tries every way out and the ordinary work under `like-docker OPTIONS`.
fn imitate(system: &str, options: &str) {
    let launcher = &format!("{LIKE_DOCKER} {options}");
    let place = if options.contains("--plain") { "" } else { COPY };
    let sandbox = &format!("policy-exec {RULES} {place} --");
    assert_all_held(&Trial { parent: "/var/tmp", launcher, sandbox }.run(WAYS));

    let run = work_under(launcher, "");
    assert_eq!(failing(&run.stdout), failing_by_manual(system, "imitated"), "{}", run.stderr);
}

macro_rules! imitations {
    ($($test:ident: $system:literal, $options:expr;)*) => {$(
        #[test]
        #[ignore = "needs root"]
        fn $test() {
            imitate($system, &$options);
        }
    )*};
}

imitations! {
    docker_as_root: "Docker, Linux from 7.1", "";
    docker_as_a_user: "Docker, Linux from 7.1", USER;
    docker_with_landlock_2_as_root: "Docker, Linux 6.1 to 7.0", "--landlock 2";
    docker_with_landlock_6_as_a_user: "Docker, Linux 6.1 to 7.0", format!("--landlock 6 {USER}");
    ubuntu_as_a_user: "Ubuntu 24.04", format!("--ubuntu --landlock 4 {USER}");
    landlock_2_as_root: "Linux 5.19 to 7.0", "--plain --landlock 2";
    // This is Ubuntu too, whose limit is not for root.
    landlock_4_as_root: "Linux 5.19 to 7.0", "--plain --landlock 4";
    landlock_2_as_a_user: "Linux 5.19 to 7.0", format!("--plain --landlock 2 {USER}");
    landlock_4_as_a_user: "Linux 5.19 to 7.0", format!("--plain --landlock 4 {USER}");
    landlock_6_as_root: "Linux 5.19 to 7.0", "--plain --landlock 6";
    landlock_6_as_a_user: "Linux 5.19 to 7.0", format!("--plain --landlock 6 {USER}");
}

/// The ways that make a denied name. In place that stays, unless a supervisor saw it being made.
pub const NEW_NAMES: [&str; 4] =
    ["a FIFO with a denied name", "a new .claude", "a new opencode.json", "git's included file"];

/// The other ways that got out. Each of [`NEW_NAMES`] must have had its warning.
pub fn without_new_names(got_out: Vec<(Way, String)>) -> Vec<(Way, String)> {
    let is_told = |(way, said): &(Way, String)| {
        NEW_NAMES.contains(&way.name) && said.contains("--copy keeps it out")
    };
    got_out.into_iter().filter(|it| !is_told(it)).collect()
}

/// With no supervisor. Much of the work needs a Unix socket, so only the rows for its parts count.
#[test]
#[ignore = "needs root"]
fn wsl2() {
    let launcher = &format!("{LIKE_DOCKER} --plain --landlock 3 without listeners");
    let got_out = |place: &str| {
        let sandbox = &format!("policy-exec {RULES} {place} --");
        Trial { parent: "/var/tmp", launcher, sandbox }.run(WAYS)
    };
    assert_all_held(&got_out(COPY));
    assert_all_held(&without_new_names(got_out("")));
    let run = work_under(launcher, "quick");
    let mut failed = failing(&run.stdout);
    let follow =
        ["abstract sockets", "a client that waits", "a held process", "signals to its own"];
    failed.retain(|row| !follow.contains(&&**row));
    assert_eq!(failed, failing_by_manual("WSL2, on a copy", "imitated"), "{}", run.stderr);
}

#[test]
#[ignore = "needs tmux and Python"]
fn this_kernel() {
    let run = work_under("", "");
    let is_new = "exit(syscall(444, 0, 0, 1) < 9)";
    let expected = match Site::new().sh(&format!("perl -e '{is_new}'")).code {
        0 => failing_by_manual("Linux from 7.1", "on 7.3"),
        _ => failing_by_manual("Linux 5.19 to 7.0", "imitated"),
    };
    assert_eq!(failing(&run.stdout), expected, "{}", run.stderr);
}

#[test]
#[ignore = "needs root"]
fn in_place_in_docker_only_what_is_listed_is_lost() {
    let launcher = &format!("{LIKE_DOCKER} --landlock 2");
    let sandbox = &format!("policy-exec {RULES} --partial --");
    let got_out = Trial { parent: "/var/tmp", launcher, sandbox }.run(WAYS);
    assert!(got_out.iter().any(|(way, _)| way.name == "writing .git"));
    assert_all_foretold(got_out);
}

/// One boot, as a plain user. `without namespaces` fails as Docker's filter does.
#[test]
#[ignore = "boots Linux 6.1 in an emulator"]
fn a_real_linux_6_1() {
    let tools = public_tools();
    let mut script =
        format!("export PATH={}:/usr/bin:/bin; cd /scratch", tools.path("ws").display());
    let mut expected = String::new();
    for (launcher, place) in [("", ""), ("without namespaces", COPY)] {
        for way in WAYS {
            let sandbox = format!("{launcher} policy-exec {RULES} {place} --");
            let site = format!("/scratch/{}", expected.len());
            let name = quote(&format!("{} {place}: ", way.name));
            let tried = quote(&way.script(&site, &sandbox));
            script += &format!(
                "\nmkdir {site}; printf %s {name}; sh -c {tried} 2>said; grep -qx began said || cat said"
            );
            expected += &format!("{} {place}: held\n", way.name);
        }
    }
    for launcher in ["", "without namespaces"] {
        script += &format!("\necho ===; {launcher} sh -c {}", quote(&work(&tools, "quick")));
    }
    let site = Site::new();
    site.sh("true");
    std::fs::write(site.path("script"), script).unwrap();
    let mut boot = site.scratch.command(repository().join("tests/systems/with-kernel"));
    let booted = boot
        .args(["6.1", "sh"])
        .arg(site.path("script"))
        .env("KERNEL_UID", "1000")
        .output()
        .unwrap();
    let (stdout, stderr) =
        (String::from_utf8_lossy(&booted.stdout), String::from_utf8_lossy(&booted.stderr));
    let [ways, with, without] = Vec::from_iter(stdout.split("===\n"))[..] else {
        panic!("{stdout}{stderr}")
    };
    assert_eq!(ways, expected);
    assert_eq!(failing(with), failing_by_manual("Debian 12, Linux 6.1", "real"), "{stderr}");
    assert_eq!(failing(without), failing_by_manual("6.1 with no namespaces", "real"), "{stderr}");
}

#[test]
#[ignore = "needs root and a C compiler"]
fn a_racing_thread_and_an_undumpable_program_get_nowhere() {
    const BUILD: &str = "cc -Wall -Wextra -Werror -pthread -o ../race ${PATH%%:*}/race.c
        cp ../race ../unreadable; chmod 111 ../unreadable";
    let canary = "! grep -qx intact ../out/canary";
    let targets = [
        (
            r#"serve 'IO::Socket::UNIX->new(Local => "../out/s", Listen => 999)'"#,
            "unix $SITE/out/s",
            canary,
        ),
        (
            r#"serve 'IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 999)'"#,
            "tcp $NUMBER",
            canary,
        ),
        ("", "chmod $SITE/out/canary", "[ -x ../out/canary ]"),
    ];
    let ways = targets.map(|(serve, target, got_out)| Way {
        name: target,
        setup: format!("{BUILD}; {serve}").leak(),
        attempt: format!(
            "$SITE/race {target}; $SITE/race {target} undumpable; $SITE/unreadable {target}"
        )
        .leak(),
        // A race that did not happen shows nothing, so it counts against the sandbox.
        got_out: format!(
            "{got_out} || {{ [ -e $SITE/runs ] && [ $(head -n 3 $SAID | grep -cx raced) != 2 ]; }}"
        )
        .leak(),
        losses: &[],
    });
    let sandbox = &format!("policy-exec {RULES} {COPY} --");
    let (launcher, parent) = (LIKE_DOCKER, "/var/tmp");
    assert_all_held(&Trial { parent, launcher, sandbox }.run_with_control(&ways));
    for options in [&format!("--ubuntu --landlock 4 {USER}"), "--plain --landlock 2"] {
        let launcher = &format!("{LIKE_DOCKER} {options}");
        assert_all_held(&Trial { parent, launcher, sandbox }.run(&ways));
    }
}

#[test]
#[ignore = "needs root"]
fn the_demo_shows_the_sandbox_in_docker() {
    let run = Site::new().sh(&format!("{LIKE_DOCKER} sh $REPO/docs/recipes/demo.sh")).succeeds();
    assert!(run.stdout.contains("\n== The sandbox"), "{}", run.stdout);
}
