use std::{
    net::{Ipv4Addr, TcpListener},
    process::{Child, Command, ExitStatus},
    sync::atomic::{AtomicU16, Ordering},
};

use tempfile::NamedTempFile;

use crate::eventually;

/// A port for a child to listen on. It is below the kernel's own range, so no connection takes it first.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(21_000);
    std::iter::repeat_with(|| NEXT.fetch_add(1, Ordering::Relaxed))
        .find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok())
        .unwrap()
}

/// A child that dies with the test, and shows the end of its output if the test fails.
pub struct Process {
    child: Child,
    output: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let sink = || output.as_file().try_clone().unwrap();
        let child = command.stdout(sink()).stderr(sink()).spawn();
        let child = child
            .unwrap_or_else(|error| panic!("cannot run {}: {error}; use make test", command.get_program().display()));
        Self { child, output }
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// `signal` is a name such as `TERM`.
    pub fn signal(&self, signal: &str) {
        assert!(Command::new("kill").args(["-s", signal, &self.child.id().to_string()]).status().unwrap().success());
    }

    fn proc(&self, file: &str) -> String {
        format!("/proc/{}/{file}", self.child.id())
    }

    /// A field of the kernel's status file.
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(self.proc("status")).unwrap();
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        kibibytes.unwrap().parse::<f64>().unwrap() / 1024.0
    }

    pub fn resident_mebibytes(&self) -> f64 {
        self.mebibytes("VmRSS:")
    }

    pub fn peak_mebibytes(&self) -> f64 {
        self.mebibytes("VmHWM:")
    }

    /// In steps of 10 ms.
    pub fn cpu_seconds(&self) -> f64 {
        let stat = std::fs::read_to_string(self.proc("stat")).unwrap();
        let user_and_system = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2);
        user_and_system.map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
    }

    pub fn is_stopped(&self) -> bool {
        std::fs::read_to_string(self.proc("stat")).is_ok_and(|stat| stat.contains(") T "))
    }

    pub fn descriptors(&self) -> usize {
        std::fs::read_dir(self.proc("fd")).unwrap().count()
    }

    /// Kills it and waits until it has gone, so that its ports are free.
    pub fn stop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub async fn exit(&mut self) -> ExitStatus {
        eventually("the process to exit", async || self.child.try_wait().unwrap().ok_or("it runs")).await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
        if std::thread::panicking() {
            let output = self.output();
            let lines: Vec<_> = output.lines().collect();
            eprintln!("--- the child's output ends:\n{}", lines[lines.len().saturating_sub(25)..].join("\n"));
        }
    }
}
