use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// Starts a grandchild that would run for a minute, and notes its id.
const LINGERING: &str = "sleep 60 & echo $! > pid";

fn wait_for_the_grandchild_to_end(shell: &Shell) {
    let status = format!("/proc/{}/status", shell.read("pid").trim().parse::<u32>().unwrap());
    wait_until(|| {
        std::fs::read_to_string(&status).ok().is_none_or(|status| status.contains("zombie"))
    });
}

#[test]
fn a_program_gets_its_input_and_no_credential() {
    let config = tool("echo", "cat; env", "")
        + &tool("fails", "echo out; echo err >&2; exit 7", "")
        + &tool("binary", r"printf 'a\377b'", "");
    let input = json!({"text": "$(touch pwned)"});
    let step =
        Step::new().call("echo", input.clone()).call("fails", json!({})).call("binary", json!({}));
    let shell = Shell::new(&config, [step, Step::new()]);
    shell.run("run Hi").expect(0, "✗ fails");
    let results = shell.results();
    let echoed = results[0]["content"].as_str().unwrap();
    assert!(echoed.starts_with(&input.to_string()) && echoed.contains("ARNESE_CALL_ID=toolu_"));
    assert!(!echoed.contains("ANTHROPIC") && !shell.path("pwned").exists());
    let texts: Vec<_> =
        results[1]["content"].as_array().unwrap().iter().map(|part| &part["text"]).collect();
    assert_eq!(texts, ["The program failed with exit status 7.", "err\n", "out\n"]);
    assert_eq!(results[2]["content"], "a\u{fffd}b");
}

#[test]
fn endless_output_takes_bounded_memory() {
    let config = tool("flood", "yes | head -c 300000000; grep VmHWM /proc/$PPID/status", "")
        + &tool("endless", "yes", "timeout = '100ms'");
    let shell = Shell::new(&config, calling(&["flood", "endless"]));
    shell.run("run Hi").expect(0, "timed out");
    let flood = shell.results()[0]["content"].as_str().unwrap().to_owned();
    let peak_kb: u64 = flood.split_whitespace().nth_back(1).unwrap().parse().unwrap();
    assert!(flood.contains("bytes were cut") && peak_kb < 100_000, "{peak_kb} kB");
}

#[test]
fn nothing_outlives_its_call() {
    for (ending, more) in [("", ""), ("; wait", "timeout = '500ms'")] {
        let shell = Shell::new(&tool("t", &format!("{LINGERING}{ending}"), more), calling(&["t"]));
        shell.run("run Hi").expect(0, "");
        wait_for_the_grandchild_to_end(&shell);
    }
}

#[test]
fn nothing_outlives_the_runner_and_the_run_goes_on() {
    for (signal, code) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(130)), (Signal::KILL, None)]
    {
        let config = tool("first", "echo kept", "") + &tool("t", &format!("{LINGERING}; wait"), "");
        let shell = Shell::new(&config, calling(&["first", "t"]));
        let child = shell.command("run Hi --journal j").spawn().unwrap();
        wait_until(|| shell.read("pid").ends_with('\n'));
        shell.run("resume j").expect(2, "in use by another process");
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(finish(child).code, code);
        wait_for_the_grandchild_to_end(&shell);

        shell.run("resume j").expect(0, "");
        assert_eq!(shell.results()[0]["content"], "kept\n");
        assert!(shell.results()[1].to_string().contains("outcome is unknown"));
    }
}

#[test]
fn a_signal_is_heard_while_nobody_reads_the_output() {
    let config = tool("loud", "seq 99999; echo >> ran; sleep 0.2", "");
    let shell = Shell::new(
        &config,
        Script::from_fn(|request| Step::new().call("loud", json!({"n": request.turn()}))),
    );
    let mut child = shell.command("run Hi --journal j --format json").spawn().unwrap();
    wait_until(|| shell.read("ran").len() >= 2);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(shell.read("j").contains("the run was cancelled"));
}
