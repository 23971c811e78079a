fn main() -> std::process::ExitCode {
    agent_task::main()
}
