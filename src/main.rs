//! The `isaloom` command.

fn main() -> std::process::ExitCode {
    isaloom::cli::run(std::env::args_os())
}
