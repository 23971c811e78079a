fn main() -> std::process::ExitCode {
    agent_session::main()
}
