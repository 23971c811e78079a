fn main() -> std::process::ExitCode {
    policy_hook::main()
}
