fn main() -> std::process::ExitCode {
    fifo_verdict::main()
}
