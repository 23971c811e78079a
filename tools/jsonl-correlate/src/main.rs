fn main() -> std::process::ExitCode {
    jsonl_correlate::main()
}
