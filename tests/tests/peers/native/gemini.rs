use hf_tests::Scratch;

use crate::native::play;

#[test]
#[ignore = "runs an old Gemini CLI"]
fn a_release_that_takes_no_session_id_is_refused() {
    play(&Scratch::new(), "gemini-old", "agent-pipe gemini", &["say hi"])
        .fails(2, "too old")
        .events();
}

#[test]
#[ignore = "runs the real Gemini CLI"]
fn a_projects_excluded_tools_stay_off_and_a_refused_key_has_its_reason() {
    let scratch = Scratch::new();
    scratch.write(".gemini/settings.json", r#"{"tools":{"exclude":["run_shell_command"]}}"#);
    let prompts = ["run touch ran", "write written x", "fail 401"];
    let events =
        play(&scratch, "gemini", "agent-pipe gemini -- gemini --yolo", &prompts).exits(1).events();
    assert!(!scratch.path("ran").exists() && scratch.path("written").exists());
    assert_eq!(events.summary("turn.finished", "reason"), ["-", "-", "auth"]);
}
