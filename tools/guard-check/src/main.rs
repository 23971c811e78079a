fn main() -> std::process::ExitCode {
    guard_check::main()
}
