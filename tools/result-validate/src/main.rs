fn main() -> std::process::ExitCode {
    result_validate::main()
}
