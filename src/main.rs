//! The `isaloom` command.

/// It asks for huge pages. With small ones, page faults take a third of the time of assembling a large source.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    isaloom::cli::run(std::env::args_os())
}
