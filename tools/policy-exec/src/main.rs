fn main() -> std::process::ExitCode {
    policy_exec::main()
}
