fn main() -> std::process::ExitCode {
    inspect_example_host::main(std::env::args_os())
}
