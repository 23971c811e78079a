fn main() -> std::process::ExitCode {
    rpc_pipe::main()
}
