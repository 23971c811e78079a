fn main() -> std::process::ExitCode {
    work_copy::main()
}
