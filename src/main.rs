fn main() -> std::process::ExitCode {
    podberth::cli::main()
}
