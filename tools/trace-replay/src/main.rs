fn main() -> std::process::ExitCode {
    trace_replay::main()
}
