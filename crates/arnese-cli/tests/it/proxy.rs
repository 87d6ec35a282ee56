//! `arnese proxy` as a process: its output, its client and its signals.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// A proxy whose upstream is a socket of the test's own, and the first line that it printed.
struct Run {
    child: Child,
    first_line: String,
    upstream: TcpListener,
}

impl Run {
    fn start(arguments: &[&str], adjust: impl FnOnce(&mut Command)) -> Self {
        let upstream = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_arnese"));
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.args(["proxy", "--listen", "127.0.0.1:0", "--upstream"]);
        command.arg(format!("http://{}", upstream.local_addr().unwrap())).args(arguments);
        adjust(&mut command);
        let mut child = command.spawn().unwrap();
        let mut first_line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut first_line).unwrap();
        Self { child, first_line, upstream }
    }

    /// Posts two tools of one name, which is an error.
    fn post_a_fault(&self) -> TcpStream {
        let tool = |about| {
            format!(r#"{{"name":"a","description":"{about}","input_schema":{{"type":"object"}}}}"#)
        };
        let (tools, messages) =
            (tool("x") + "," + &tool("y"), r#"{"role":"user","content":"Hi."}"#);
        let body =
            format!(r#"{{"model":"m","max_tokens":9,"tools":[{tools}],"messages":[{messages}]}}"#);
        let address = self.first_line.trim_end().strip_prefix("http://").unwrap();
        let mut client = TcpStream::connect(address).unwrap();
        let head = "POST /v1/messages HTTP/1.1\r\nconnection: close\r\ncontent-length";
        write!(client, "{head}: {}\r\n\r\n{body}", body.len()).unwrap();
        client
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Closes its input, and returns its exit code and standard error.
    fn finish(self) -> (i32, String) {
        let output = self.child.wait_with_output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
    }
}

fn read(mut from: impl Read) -> String {
    let mut text = String::new();
    from.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn it_prints_its_url_logs_and_finishes_open_requests_when_told_to_stop() {
    let mut run = Run::start(&["--mode", "observe"], |_| {});
    let client = run.post_a_fault();
    let (mut upstream, _) = run.upstream.accept().unwrap();
    assert_ne!(upstream.read(&mut [0; 4096]).unwrap(), 0);
    run.signal(Signal::TERM);
    let mut log = BufReader::new(run.child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    assert!(log.next().unwrap().contains("Z request 1: found duplicate-tool-name at tools.1"));
    assert!(log.next().unwrap().contains("stopping once open requests finish"));

    upstream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nlate").unwrap();
    assert!(read(client).ends_with("\r\n\r\nlate"));
    let summary = "arnese proxy: 1 request, 0 repaired, 1 with faults left\n";
    assert_eq!(run.finish(), (0, summary.to_owned()));
}

#[test]
fn a_client_gets_the_url_keeps_its_terminal_and_gives_the_exit_status() {
    let folder = tempfile::tempdir().unwrap();
    let script = "echo $ANTHROPIC_BASE_URL; read -r _; exit 7";
    let run = Run::start(&["--mode", "reject", "--", "/bin/sh", "-c", script], |command| {
        command.env("TMPDIR", folder.path());
    });
    assert!(read(run.post_a_fault()).starts_with("HTTP/1.1 400"));
    let (code, stderr) = run.finish();
    assert_eq!(code, 7);
    let summary = "arnese proxy: 1 request, 0 repaired, 1 with faults left; the log is in ";
    let log = std::fs::read_to_string(stderr.strip_prefix(summary).unwrap().trim_end()).unwrap();
    assert!(log.contains("rejected for duplicate-tool-name"));
}

#[test]
fn a_signal_reaches_the_client() {
    let mut run = Run::start(&["--", "/bin/sh", "-c", "echo $no_proxy; read -r _"], |command| {
        command.env("HTTP_PROXY", "http://127.0.0.1:9").env("NO_PROXY", "intranet");
    });
    assert_eq!(run.first_line, "intranet,127.0.0.1\n");
    let _open = run.child.stdin.take();
    run.signal(Signal::TERM);
    assert_eq!(run.finish(), (143, "arnese proxy: 0 requests, 0 repaired\n".to_owned()));
}

#[test]
fn wrong_usage_names_its_cause() {
    for (arguments, cause) in [
        (["--ignore", "no-rule"], "there is no such rule"),
        (["--max-body", "0"], "a whole number of MiB"),
        (["--record", "/no/such/folder/file"], "can't record to /no/such/folder/file"),
        (["--", "/no/such/client"], "can't run /no/such/client"),
    ] {
        let (code, stderr) = Run::start(&arguments, |_| {}).finish();
        assert!(code == 2 && stderr.contains(cause), "{code}: {stderr}");
    }
}
