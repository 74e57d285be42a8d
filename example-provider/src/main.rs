fn main() -> std::process::ExitCode {
    inspect_example_provider::main(std::env::args_os())
}
