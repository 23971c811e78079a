fn main() -> std::process::ExitCode {
    mcp_call::main()
}
