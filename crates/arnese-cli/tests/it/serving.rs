//! What `arnese mock` and `arnese proxy` do alike as processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::closed_pipe;

/// Each server. Both refuse and log a body that is not JSON, so no upstream is asked.
const SERVERS: [&[&str]; 2] =
    [&["mock"], &["proxy", "--mode", "reject", "--upstream", "http://127.0.0.1:9"]];

fn server(arguments: &[&str], address: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arnese"));
    command.env_clear().args(arguments).args(["--listen", address]);
    command
}

#[test]
fn it_serves_on_with_its_log_closed_until_it_is_told_to_stop() {
    for (arguments, address) in SERVERS.into_iter().zip(["localhost:0", "0"]) {
        let mut command = server(arguments, address);
        let mut child = command.stdout(Stdio::piped()).stderr(closed_pipe()).spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let port: u16 = url.strip_prefix("http://127.0.0.1:").unwrap().parse().unwrap();
        for _ in 0..2 {
            let mut client = TcpStream::connect(("127.0.0.1", port)).unwrap();
            client.write_all(b"POST /v1/messages HTTP/1.1\r\ncontent-length: 1\r\n\r\n?").unwrap();
            let mut status = [0; 11];
            client.read_exact(&mut status).unwrap();
            assert_eq!(&status, b"HTTP/1.1 40");
        }
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn it_ends_quietly_if_no_one_reads_its_url() {
    for arguments in SERVERS {
        let output = server(arguments, "0").stdout(closed_pipe()).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn a_wrong_address_gets_an_example() {
    for arguments in SERVERS {
        let output = server(arguments, "http://127.0.0.1:80").output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains("such as 127.0.0.1:8000"));
    }
}
