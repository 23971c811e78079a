//! How the options, and asking, reach an ACP agent.

use agent_pipe::adapter::{Agent, McpServer, Options, Transport};
use serde_json::{Value, json};

use crate::rig::{FakeHost, Rig, options, rules};

fn host(files: &[(&str, &str)], variables: &[(&str, &str)]) -> FakeHost {
    FakeHost {
        files: files.iter().map(|&(path, text)| (path.into(), text.into())).collect(),
        variables: variables
            .iter()
            .chain(&[("HOME", "/home")])
            .map(|&(name, value)| (name.into(), value.into()))
            .collect(),
        ..FakeHost::default()
    }
}

fn variable(agent: Agent, options: Options, host: &FakeHost, name: &str) -> String {
    let rig = Rig::with_host(agent, options, rules(), host).unwrap();
    rig.launches()[0].environment.iter().find(|(set, _)| set == name).unwrap().1.clone()
}

fn refusal(agent: Agent, options: Options, host: &FakeHost) -> String {
    let failure = Rig::with_host(agent, options, rules(), host).err().expect("it started");
    failure.to_string()
}

fn introduced(options: Options, mut agent: Value) -> Rig {
    let mut rig = Rig::new(Agent::Acp, options, rules());
    agent["protocolVersion"] = json!(1);
    rig.reply("initialize", agent);
    rig
}

fn closing(rig: Rig) -> String {
    rig.finish().summary("session.finished", "exit_code error").remove(0)
}

#[test]
fn asking_lifts_none_of_vibes_prohibitions() {
    let host = host(
        &[("/home/.vibe/config.toml", "[tools.bash]\npermission = \"never\"")],
        &[(
            "VIBE_TOOLS",
            r#"{"edit": {"permission": "never"}, "grep": {"permission": "always", "allowlist": ["*"], "denylist": ["x"]}}"#,
        )],
    );
    let tools: Value = variable(Agent::Vibe, options(), &host, "VIBE_TOOLS").parse().unwrap();
    assert_eq!(
        [&tools["bash"]["permission"], &tools["edit"]["permission"]],
        [&Value::Null, &json!("never")]
    );
    assert_eq!(tools["grep"], json!({"permission": "ask", "allowlist": [], "denylist": ["x"]}));
}

#[test]
fn qwens_system_settings_are_kept_beside_ours() {
    let theirs =
        "{ // the company's\n\"permissions\": {\"deny\": [\"Bash(curl //*)\",],}, /* no more */ }";
    let host = host(
        &[("/company/q.json", theirs)],
        &[("QWEN_CODE_SYSTEM_SETTINGS_PATH", "/company/q.json")],
    );
    let launched = |name| variable(Agent::Qwen, options(), &host, name);
    assert_eq!(launched("QWEN_CODE_SYSTEM_DEFAULTS_PATH"), "/company/system-defaults.json");
    let path = launched("QWEN_CODE_SYSTEM_SETTINGS_PATH");
    let merged: Value = host.written.borrow()[&path].parse().unwrap();
    assert_eq!(merged["permissions"]["deny"][0], "Bash(curl //*)");
    assert_eq!(merged["permissions"]["ask"][0], "Bash");
    assert_eq!(merged["memory"]["enableManagedAutoMemory"], false);
}

#[test]
fn plain_acp_makes_a_program_that_it_knows_ask() {
    let host = host(&[], &[("OPENCODE_CONFIG_CONTENT", r#"{"plugin": ["theirs"]}"#)]);
    let options = Options { program: "/usr/bin/opencode".into(), ..options() };
    let config: Value =
        variable(Agent::Acp, options, &host, "OPENCODE_CONFIG_CONTENT").parse().unwrap();
    assert_eq!(
        config,
        json!({"plugin": ["theirs", "/private/opencode.js"], "permission": {"**": "ask"}})
    );
}

#[test]
fn what_would_turn_asking_off_is_refused_only_where_asking_matters() {
    let yolo = Options { words: vec!["--yolo".into()], ..options() };
    assert!(refusal(Agent::Qwen, yolo.clone(), &host(&[], &[])).contains("--yolo"));
    assert!(
        Rig::with_host(
            Agent::Qwen,
            Options { ask_always: false, ..yolo },
            rules(),
            &host(&[], &[])
        )
        .is_ok()
    );
    assert!(
        refusal(Agent::Copilot, options(), &host(&[], &[("COPILOT_ALLOW_ALL", "1")]))
            .contains("COPILOT_ALLOW_ALL")
    );
    assert!(
        closing(introduced(options(), json!({"agentInfo": {"name": "pi-acp"}}))).starts_with("2 ")
    );
}

#[test]
fn a_projects_hook_needs_trust() {
    let host =
        host(&[("/workspace/.github/hooks/a.json", r#"{"hooks": {"preToolUse": []}}"#)], &[]);
    assert!(refusal(Agent::Copilot, options(), &host).contains("/workspace/.github/hooks/a.json"));
    assert!(
        Rig::with_host(
            Agent::Copilot,
            Options { trust_workspace: true, ..options() },
            rules(),
            &host
        )
        .is_ok()
    );
}

#[test]
fn a_lax_mode_is_replaced_and_a_strict_one_is_not() {
    let in_mode = |current: &str, wanted: Option<&str>| {
        let options = Options { session_mode: wanted.map(Into::into), ..options() };
        let mut rig = introduced(options, json!({"agentInfo": {"name": "qwen-code"}}));
        let modes = ["plan", "default", "yolo"].map(|id| json!({"id": id}));
        rig.reply(
            "session/new",
            json!({"sessionId": "S", "modes": {"currentModeId": current, "availableModes": modes}}),
        );
        rig
    };
    assert_eq!(in_mode("yolo", None).request("session/set_mode")["params"]["modeId"], "default");
    assert!(in_mode("plan", None).requests("session/set_mode").is_empty());
    assert_eq!(
        in_mode("yolo", Some("plan")).request("session/set_mode")["params"]["modeId"],
        "plan"
    );
    assert!(closing(in_mode("default", Some("yolo"))).starts_with("2 "));
    let unknown = closing(in_mode("default", Some("fast")));
    assert!(unknown.starts_with("2 ") && unknown.contains("plan, default, yolo"), "{unknown}");
}

#[test]
fn only_a_login_that_needs_no_person_is_tried_unasked_and_only_once() {
    let agent = json!({"authMethods": [{"id": "browser"}, {"id": "key", "type": "env_var"}]});
    let refuse = |rig: &mut Rig| {
        rig.frame(json!({"id": rig.request("session/new")["id"], "error": {"code": -32000, "message": "no login"}}));
    };
    let mut rig = introduced(options(), agent.clone());
    refuse(&mut rig);
    rig.reply("authenticate", json!({}));
    refuse(&mut rig);
    assert_eq!(
        rig.requests("authenticate")
            .iter()
            .map(|sent| &sent["params"]["methodId"])
            .collect::<Vec<_>>(),
        ["key"]
    );
    assert!(closing(rig).contains("no login; sign in"));

    let with = |method: &str| {
        introduced(Options { auth: Some(method.into()), ..options() }, agent.clone())
    };
    assert_eq!(with("browser").last_sent()["params"]["methodId"], "browser");
    assert!(closing(with("card")).contains("it offers browser, key"));
}

#[test]
fn an_option_goes_by_the_protocol_if_it_is_offered_and_else_in_words_or_not_at_all() {
    let wishes = Options {
        system_prompt: Some("Be brief.".into()),
        add_dirs: vec!["/lib".into()],
        ..options()
    };
    let offered = json!({"agentCapabilities": {"sessionCapabilities": {"systemPrompt": {}, "additionalDirectories": {}}}});
    for (agent, is_native) in [(offered, true), (json!({}), false)] {
        let mut rig = introduced(wishes.clone(), agent);
        rig.reply("session/new", json!({"sessionId": "S"}));
        rig.prompt("go");
        for wish in ["Be brief.", "/lib"] {
            let carries = |method| rig.request(method).to_string().contains(wish);
            assert_eq!(
                [carries("session/new"), carries("session/prompt")],
                [is_native, !is_native],
                "{wish}"
            );
        }
    }
    let transport = Transport::Http { url: "http://localhost/".into(), headers: Vec::new() };
    let remote =
        Options { mcp_servers: vec![McpServer { name: "docs".into(), transport }], ..options() };
    assert!(closing(introduced(remote, json!({}))).starts_with("2 "));
}

#[test]
fn a_model_is_not_chosen_where_that_would_change_the_users_settings() {
    let agent = json!({"agentInfo": {"name": "@mistralai/mistral-vibe", "version": "2.0.0"}});
    let mut rig = introduced(Options { model: Some("two".into()), ..options() }, agent);
    rig.reply("session/new", json!({"sessionId": "S"}));
    let events = rig.finish();
    assert_eq!(events.one("session.finished")["exit_code"], 2);
    assert!(events.notices("2.26.1"), "an old version gets a warning");
}
