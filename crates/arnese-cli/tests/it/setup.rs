//! What helps a newcomer start: help, completions and the starter configuration.

use std::process::Command;

fn arnese(arguments: &[&str]) -> String {
    let output =
        Command::new(env!("CARGO_BIN_EXE_arnese")).env_clear().args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_command_has_an_example_and_completions() {
    let (help, completions) = (arnese(&["--help"]), arnese(&["completions", "bash"]));
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|command| *command != "help").collect();
    assert!(commands.len() >= 9);
    for command in commands {
        let help = arnese(&[command, "--help"]);
        assert!(
            help.split_once("Example")
                .is_some_and(|(_, it)| it.contains(&format!("arnese {command}"))),
            "{help}"
        );
        assert!(completions.contains(&format!("arnese,{command})")));
    }
}

#[cfg(unix)]
#[test]
fn the_starter_configuration_runs() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name).display().to_string();
    let script = "[[reply]]\ncalls = [{ name = 'get_date' }]\n[[reply]]\ntext = 'Today.'";
    std::fs::write(path("agent.toml"), arnese(&["starter"])).unwrap();
    std::fs::write(path("script.toml"), script).unwrap();
    let events = arnese(&[
        "run",
        "Hi",
        "--no-journal",
        "--format=json",
        "--config",
        &path("agent.toml"),
        "--script",
        &path("script.toml"),
    ]);
    assert!(events.contains(r#""name":"get_date","is_error":false"#), "{events}");
}
