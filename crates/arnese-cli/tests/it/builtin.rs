//! `[bash]`, `[editor]` and `[memory]`, in scripted runs.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use tempfile::TempDir;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/coder");

struct Project(TempDir);

impl Project {
    fn new(config: &str) -> Self {
        let project = Self(TempDir::new().unwrap());
        project.write("agent.toml", config);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Scripts one call a turn.
    fn script(&self, calls: &[(&str, String)]) {
        let reply = |(name, input): &(&str, String)| {
            format!("[[reply]]\ncalls = [{{ name = '{name}', input = {{ {input} }} }}]\n")
        };
        let replies: String = calls.iter().map(reply).collect();
        self.write("script.toml", &(replies + "[[reply]]\ntext = 'Done.'"));
    }

    fn arnese(&self, script: impl AsRef<Path>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arnese"));
        command
            .current_dir(&self.0)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.path("home"));
        command.args(["run", "Go.", "--config", "agent.toml", "--script"]).arg(script.as_ref());
        command.stdin(Stdio::null());
        command
    }

    /// A `PATH` with bash and these programs alone.
    fn path_with(&self, scripts: &[(&str, &str)]) -> PathBuf {
        fs::create_dir(self.path("bin")).unwrap();
        symlink("/bin/bash", self.path("bin/bash")).unwrap();
        for (name, text) in scripts {
            self.write(&format!("bin/{name}"), text);
            fs::set_permissions(self.path("bin").join(name), Permissions::from_mode(0o755))
                .unwrap();
        }
        self.path("bin")
    }
}

fn bash(command: &str) -> (&'static str, String) {
    ("bash", format!("command = '''{command}'''"))
}

fn create(path: &str) -> (&'static str, String) {
    ("str_replace_based_edit_tool", format!("command = 'create', path = '{path}', file_text = 'x'"))
}

#[track_caller]
fn exits(command: &mut Command, status: i32) -> String {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let printed = String::from_utf8([stdout, stderr].concat()).unwrap();
    assert_eq!(actual.code(), Some(status), "{printed}");
    printed
}

#[test]
#[ignore = "needs a sandbox and Python"]
fn sandboxed_run_fixes_a_test_and_the_next_one_remembers() {
    let example = Path::new(EXAMPLE);
    let project = Project::new(&fs::read_to_string(example.join("agent.toml")).unwrap());
    for name in ["project/roman.py", "project/test_roman.py"] {
        project.write(name, &fs::read_to_string(example.join(name)).unwrap());
    }
    let mut tests = Command::new("python3");
    tests.args(["-B", "-m", "unittest"]).current_dir(project.path("project"));
    exits(&mut tests, 1);
    assert!(exits(&mut project.arnese(example.join("recall.toml")), 0).contains("I have no notes"));
    assert!(exits(&mut project.arnese(example.join("fix.toml")), 0).contains("The tests pass now"));
    exits(&mut tests, 0);
    assert!(exits(&mut project.arnese(example.join("recall.toml")), 0).contains("My notes say"));
}

const IN_ITS_OWN_FOLDER: &str = r#"
    [[tools]]
    name = "weather"
    description = "Get the weather."
    command = ["sh", "tools/weather.sh"]
    [memory]
    directory = "memories"
    [foundry]
    token_command = ["tools/token"]
    [browser]
    program = "tools/browser"
"#;
const KEPT: [&str; 6] = [
    "tools/weather.sh",
    "tools/browser",
    "tools/token",
    "memories/note",
    ".git/config",
    ".git/hooks/pre-commit",
];

fn changes_nothing_of_the_run(
    table: &str,
    change: fn(&str) -> (&'static str, String),
    refusal: &str,
) {
    let config = format!("{IN_ITS_OWN_FOLDER}\n[{table}]\nworkspace = '.'");
    let project = Project::new(&config);
    KEPT.iter().for_each(|name| project.write(name, "kept"));
    let names = KEPT.into_iter().chain(["agent.toml", "run.jsonl", "free"]);
    project.script(&names.map(change).collect::<Vec<_>>());
    exits(project.arnese("script.toml").args(["--journal", "run.jsonl"]), 0);

    assert_eq!(KEPT.map(|name| project.read(name)), ["kept"; 6]);
    assert_eq!((project.read("agent.toml"), project.read("free")), (config, "x".to_owned()));
    assert!(project.read("run.jsonl").contains(&format!("run.jsonl{refusal}")));
}

#[test]
fn the_editor_changes_nothing_of_the_run() {
    changes_nothing_of_the_run("editor", create, " is protected");
}

#[test]
#[ignore = "needs bubblewrap"]
fn sandboxed_bash_changes_nothing_of_the_run() {
    changes_nothing_of_the_run("bash", |name| bash(&format!("printf x >{name}")), ": Read-only");
}

#[test]
#[ignore = "needs bubblewrap and Landlock"]
fn sandboxed_bash_sees_only_the_part_of_home_that_is_named() {
    for sandbox in ["bubblewrap", "landlock"] {
        let project = Project::new(&format!(
            "[bash]\nworkspace = 'home/work'\nsandbox = '{sandbox}'\nread = ['~/open']\nenv = {{ A = 'b${{GIVEN}}' }}"
        ));
        project.write("home/secret", "secret ");
        project.write("home/open", "open ");
        project.script(&[bash("cat ../secret ../open >seen; echo $A$TOKEN >>seen")]);
        exits(project.arnese("script.toml").envs([("TOKEN", "token"), ("GIVEN", "c")]), 0);
        assert_eq!(project.read("home/work/seen"), "open bc\n");
    }
}

#[test]
#[ignore = "needs Landlock"]
fn sandboxed_by_landlock_where_bubblewrap_confines_nothing() {
    let project = Project::new("[bash]\nworkspace = 'work'");
    let hollow = "#!/bin/bash\nwhile [ \"$1\" != -- ]; do shift; done; shift; exec \"$@\"";
    let path = project.path_with(&[("bwrap", hollow)]);
    project.script(&[bash("echo >inside; echo >../outside")]);
    assert!(
        exits(project.arnese("script.toml").env("PATH", &path), 0).contains("confined by Landlock")
    );
    assert!(project.path("work/inside").exists() && !project.path("outside").exists());

    project.write("work/.git/config", "");
    exits(project.arnese("script.toml").env("PATH", &path), 3);
}

#[test]
fn a_sandbox_that_is_named_and_missing_is_an_error() {
    let project = Project::new("[bash]\nworkspace = 'work'\nsandbox = 'bubblewrap'");
    project.script(&[]);
    let printed = exits(project.arnese("script.toml").env("PATH", project.path_with(&[])), 2);
    assert!(printed.contains("[bash]") && printed.contains("there is no `bwrap`"), "{printed}");
}

#[test]
fn without_a_sandbox_the_run_pauses() {
    let project = Project::new("[bash]\nworkspace = 'work'\nsandbox = 'none'");
    project.script(&[bash("touch ran")]);
    exits(&mut project.arnese("script.toml"), 3);
    assert!(!project.path("work/ran").exists());
}

#[test]
fn a_killed_runner_leaves_no_command_running() {
    let project = Project::new("[bash]\nworkspace = '.'\nsandbox = 'none'\napproval = 'allow'");
    project.script(&[bash("setsid flock lock sh -c 'echo >started; sleep 300' & wait")]);
    assert!(Command::new("mkfifo").arg(project.path("started")).status().unwrap().success());
    let mut arnese = project.arnese("script.toml");
    let mut runner = arnese.env("TMPDIR", project.path("")).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(fs::File::open(project.path("started")).unwrap())
        .read_line(&mut String::new())
        .unwrap();
    runner.kill().unwrap();
    runner.wait().unwrap();

    let lock = fs::File::open(project.path("lock")).unwrap();
    let (freed, is_free) = std::sync::mpsc::channel();
    std::thread::spawn(move || freed.send(lock.lock()));
    is_free.recv_timeout(Duration::from_secs(20)).unwrap().unwrap();
}

#[test]
fn a_marked_memory_that_the_editor_shows_makes_outbound_calls_ask() {
    let project = Project::new(&format!(
        "{IN_ITS_OWN_FOLDER}\n[editor]\nworkspace = '.'\n\
         [[tools]]\nname = 'send'\ndescription = 'Send.'\ncommand = ['true']\noutbound = true"
    ));
    project.write("memories/note", "From the web.");
    let view = "command = 'view', path = 'memories/note'".to_owned();
    project.script(&[("str_replace_based_edit_tool", view), ("send", String::new())]);
    exits(&mut project.arnese("script.toml"), 0);
    project.write("memories/.untrusted.json", r#"["note"]"#);
    exits(&mut project.arnese("script.toml"), 3);
}

#[test]
fn a_workspace_among_the_memories_is_an_error() {
    for table in ["[bash]\nworkspace = 'notes'", "[editor]\nworkspace = 'notes/work'"] {
        let project = Project::new(&format!("[memory]\ndirectory = 'notes'\n{table}"));
        project.script(&[]);
        let printed = exits(&mut project.arnese("script.toml"), 2);
        assert!(printed.contains("lies in the memory directory"), "{printed}");
    }
}

#[test]
fn a_command_that_counts_on_the_cd_of_an_earlier_run_is_not_run() {
    let project = Project::new("[bash]\nworkspace = 'work'\napproval = 'allow'");
    project.write("work/keep", "top");
    project.write("work/sub/keep", "inner");
    let bash = |command: &str| ("bash", format!("command = '{command}'"));
    project.script(&[bash("cd sub"), bash("rm keep"), bash("cd sub && rm keep")]);
    let arnese = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arnese"));
        command
            .current_dir(&project.0)
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .stdin(Stdio::null());
        command.args(arguments.split(' ')).args([
            "--config=agent.toml",
            "--script=script.toml",
            "--max-turns=1",
        ]);
        String::from_utf8(command.output().unwrap().stderr).unwrap()
    };
    arnese("run Tidy. --journal=j");
    assert!(arnese("resume j").contains("the shell has been replaced"));
    assert!(arnese("resume j").contains("This is a new shell"));
    assert!(project.path("work/keep").exists() && !project.path("work/sub/keep").exists());
}
