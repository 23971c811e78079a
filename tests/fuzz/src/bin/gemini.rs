#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| hf_fuzz::play(agent_pipe::adapter::Agent::Gemini, data));
