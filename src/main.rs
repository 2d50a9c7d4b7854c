//! The `countersign` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Told not to ask for huge pages, the allocator forbids them, to child processes too. The system should decide.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    countersign::cli::main()
}
