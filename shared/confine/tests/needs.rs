//! What an agent needs, as it shows in the plan.

use std::fs;
use std::path::Path;

use hf_confine::{ConfineFlags, Engine, EngineFlag, Needs, Plan, Surroundings, Survey};
use hf_policy::{List, Policy, Workspace};
use serde_json::Value;
use tempfile::TempDir;

fn site(files: &[&str]) -> TempDir {
    let site = tempfile::tempdir_in(Path::new("/var/tmp").canonicalize().unwrap()).unwrap();
    for file in files.iter().chain(&["ws/file"]).map(|file| site.path().join(file)) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, "").unwrap();
    }
    site
}

fn plan(site: &TempDir, allow: &str, needs: &Needs, flags: &ConfineFlags) -> Plan {
    let mut policy = Policy::new(Workspace::new(&site.path().join("ws")).unwrap());
    policy.add(List::Allow, allow).unwrap();
    policy.add(List::Deny, "write:**/.git/**").unwrap();
    let around = Surroundings { directory: site.path().into(), ..Surroundings::default() };
    Plan::new(&policy, needs, flags, &around, Engine::choose(flags).unwrap()).unwrap()
}

fn survey(site: &TempDir, needs: Needs) -> Survey {
    Survey::take(plan(site, "write:**", &needs, &ConfineFlags::default()), Default::default())
        .unwrap()
}

/// The paths under `site` of each of the plan's lists, with `|` between the lists.
fn lists(site: &TempDir, survey: &Survey) -> String {
    let (plan, top) = (survey.to_json(), format!("{}/", site.path().display()));
    let list = |name| {
        let paths = plan[name].as_array().unwrap().iter().filter_map(Value::as_str);
        Vec::from_iter(paths.filter_map(|path| path.strip_prefix(&top))).join(" ")
    };
    ["writable", "scratch", "read_only", "hidden", "pinned"].map(list).join("|")
}

#[test]
fn deny_rules_hold_in_an_added_folder() {
    let site = site(&["more/.git/config", "ws/log", "fifo"]);
    let [add_dirs, guarded, hidden] = ["more", "ws/log", "fifo"].map(|path| vec![path.into()]);
    let survey = survey(&site, Needs { add_dirs, guarded, hidden, ..Needs::default() });
    assert_eq!(lists(&site, &survey), "more ws||more/.git ws/log|fifo|");
}

#[test]
fn a_gate_is_left_only_what_the_kernel_enforces_exactly() {
    let site = site(&[]);
    let sandbox = |allow, engine| {
        let flags = ConfineFlags { engine: Some(engine), ..ConfineFlags::default() };
        let sandbox = plan(&site, allow, &Needs::default(), &flags).sandbox();
        (sandbox.exact.len(), sandbox.bounds_writes, sandbox.guards_protected)
    };
    assert_eq!(sandbox("write:**", EngineFlag::Srt), (0, false, false));
    if cfg!(target_os = "linux") {
        assert_eq!(sandbox("write:**", EngineFlag::Native), (1, true, true));
        assert_eq!(sandbox("write:*.rs", EngineFlag::Native), (1, false, true));
    }
}
