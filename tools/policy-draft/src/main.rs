fn main() -> std::process::ExitCode {
    policy_draft::main()
}
