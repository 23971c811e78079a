//! A step that is accepted means the same when it is spelled out again.
#![no_main]

use hf_base::Json;
use rpc_pipe::Step;

libfuzzer_sys::fuzz_target!(|line: &str| {
    assert!(Step::json_start(line.as_bytes()).is_none_or(|at| line.is_char_boundary(at)));
    match Step::parse(line) {
        Ok(Step::Shorthand { name, method, params }) => {
            let params = params.map_or("", Json::raw);
            let again = format!("{} = {method} {params}", name.unwrap_or("unnamed"));
            let Ok(Step::Shorthand { method: same, params: given, .. }) = Step::parse(&again)
            else {
                panic!("{again}")
            };
            assert_eq!((same, given.map_or("", Json::raw)), (method, params));
        }
        Ok(Step::Object { frame, .. }) => assert!(frame.text == line && Json::parse(line).is_ok()),
        Ok(Step::Notification { method, .. }) => assert!(!method.is_empty()),
        Ok(Step::Comment) => assert!(line.trim_start().starts_with('#')),
        Err(failure) => assert!(!failure.status.is_success()),
    }
});
