//! `--print-plan`, and the plans that are refused. None of this starts a sandbox.

use serde_json::json;

use crate::policy_exec::site::{Site, has_sandbox};

#[test]
fn the_plan_is_printed_and_nothing_runs() {
    // Without namespaces the private folders have paths of their own.
    if !has_sandbox() {
        return;
    }
    let site = Site::new();
    let script = "mkdir -p src/a/.git; touch src/.env ../cluster; unset XDG_STATE_HOME
        KUBECONFIG=$SITE/cluster A_KEY=1 policy-exec --allow 'write:src/*.rs' --deny 'write:**/.git/**' --deny 'read:**/.env' \
            --allow fetch:docs.rs --allow fetch:localhost:81 --deny 'fetch:*.test' --print-plan -- touch src/ran";
    let plan = site.sh(script).succeeds().last_record();
    assert!(!site.path("ws/src/ran").exists());
    assert_eq!(plan["writable"], json!([site.path("ws/src")]));
    assert_eq!(plan["scratch"], json!(["/tmp", site.path("home")]));
    assert!(plan["read_only"].as_array().unwrap().contains(&json!(site.path("ws/src/a/.git"))));
    assert_eq!(plan["pinned"], json!([site.path("ws/src/a")]));
    let hidden = plan["hidden"].as_array().unwrap();
    assert!(["cluster", "ws/src/.env"].iter().all(|it| hidden.contains(&json!(site.path(it)))));
    assert_eq!(plan["coarser"], json!([{"rule": "write:src/*.rs", "opens": site.path("ws/src")}]));
    assert_eq!(plan["renamed_if_new"], json!(["write:**/.git/**"]));
    assert_eq!(plan["hosts"], json!(["docs.rs", "localhost:81"]));
    assert_eq!(plan["denied_hosts"], json!(["fetch:*.test"]));
    assert!(plan["withheld_env"].as_array().unwrap().contains(&json!("A_KEY")));
}

#[test]
fn the_home_folder_and_the_root_are_never_opened() {
    let site = Site::new();
    site.sh("cd; policy-exec --preset edit --print-plan").fails(125, "the whole home folder");
    site.sh("policy-exec --allow 'write:~/*.txt' --print-plan").fails(125, "the whole home folder");
    site.sh("ln -s home ../link; HOME=$SITE/link policy-exec --preset edit -C ~ --print-plan")
        .exits(125);
    site.sh("policy-exec --preset edit -C / --print-plan").fails(125, "would open all of /");
    site.sh("cd; policy-exec --preset read-only --print-plan").fails(125, "the whole home folder");
    site.sh("policy-exec -C / --print-plan").fails(125, "would open all of /");
}

#[test]
fn the_hosts_network_beside_a_deny_rule_needs_partial() {
    let site = Site::new();
    let command = "policy-exec --network host --deny fetch:a.test --print-plan";
    site.sh(command).fails(125, "fetch:a.test").fails(125, "--partial");
    let plan = site.sh(&format!("{command} --partial")).succeeds().last_record();
    assert!(plan["lost"][0].as_str().unwrap().contains("fetch:a.test"));
}

#[test]
fn a_failure_of_its_own_is_125_with_no_record() {
    let site = Site::new();
    for (arguments, cause) in [
        ("", "no command"),
        ("true", "a command goes after --"),
        ("--allow nonsense -- true", "bad rule"),
        ("--policy missing.toml -- true", "missing.toml"),
        ("--engine srt --network host -- true", "srt cannot"),
        ("-- true <.", "a standard stream is a folder"),
    ] {
        site.sh(&format!("policy-exec {arguments}")).fails(125, cause).prints("");
    }
    site.sh("tool=$(command -v policy-exec); PATH=$PWD $tool --engine srt -- true")
        .fails(125, "npm install");
}
