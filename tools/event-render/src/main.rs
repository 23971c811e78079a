fn main() -> std::process::ExitCode {
    event_render::main()
}
