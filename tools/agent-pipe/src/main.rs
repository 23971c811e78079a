fn main() -> std::process::ExitCode {
    agent_pipe::main()
}
