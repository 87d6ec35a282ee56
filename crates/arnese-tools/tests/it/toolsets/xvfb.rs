//! Every member of the computer, as real X programs receive it.

use std::process::Stdio;
use std::time::Duration;

use arnese_tools::computer::Computer;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::time::{sleep, timeout};

use super::model::Model;

const PATIENCE: Duration = Duration::from_secs(30);

struct Program {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Program {
    fn start(command: &mut Command) -> Self {
        let mut child = command.env("LC_ALL", "C.UTF-8").stdout(Stdio::piped()).spawn().unwrap();
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    async fn line(&mut self) -> String {
        timeout(PATIENCE, self.lines.next_line()).await.unwrap().unwrap().unwrap()
    }

    /// The next key or button event that `xev` prints, as its kind, detail, place and state.
    async fn event(&mut self) -> String {
        let mut kind = String::new();
        while !kind.contains("Press event") && !kind.contains("Release event") {
            kind = self.line().await;
        }
        let rest = self.line().await + &self.line().await;
        let between =
            |start, end: &[char]| rest.split_once(start).unwrap().1.split(end).next().unwrap();
        let kind = kind.split(' ').next().unwrap();
        match kind.starts_with("Key") {
            true => format!("{kind} {}", between("keysym ", &[')']).split(' ').nth(1).unwrap()),
            false => format!(
                "{kind} {} at {} {}",
                between("button ", &[',']),
                between("root:(", &[')']),
                between("state ", &[','])
            ),
        }
    }

    async fn expect(&mut self, events: &[&str]) {
        for expected in events {
            assert_eq!(self.event().await, *expected);
        }
    }

    /// Asks it to end, so that Xvfb removes its socket.
    fn stop(&self) {
        if let Some(id) =
            self.child.id().and_then(|id| rustix::process::Pid::from_raw(id.cast_signed()))
        {
            let _ = rustix::process::kill_process(id, rustix::process::Signal::TERM);
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn display(size: &str) -> (Program, String, Model) {
    let arguments =
        ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", &format!("{size}x24")];
    let mut server = Program::start(Command::new("Xvfb").args(arguments));
    let name = format!(":{}", server.line().await);
    let model = Model::with("computer", Computer::x11(&name)).await;
    (server, name, model)
}

async fn xev(display: &str, geometry: &str) -> Program {
    let mut xev = Program::start(Command::new("xev").args([
        "-display",
        display,
        "-geometry",
        geometry,
        "-bw",
        "0",
    ]));
    while !xev.line().await.starts_with("Expose") {}
    xev
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Xvfb and xev"]
async fn a_program_gets_each_click_and_key() {
    let (_server, name, mut model) = display("800x600").await;
    let mut xev = xev(&name, "800x600+0+0").await;
    for (member, button, times) in [
        ("left_click", 1, 1),
        ("middle_click", 2, 1),
        ("right_click", 3, 1),
        ("double_click", 1, 2),
        ("triple_click", 1, 3),
    ] {
        model.ok(member, json!({"coordinate": [300, 200]})).await;
        let press = format!("ButtonPress {button} at 300,200 0x0");
        let release = format!("ButtonRelease {button} at 300,200 {:#x}", 0x80 << button);
        xev.expect(&[&*press, &release].repeat(times)).await;
    }
    model.ok("mouse_move", json!({"coordinate": [400, 300]})).await;
    model.ok("cursor_position", json!({})).await.says("X=400, Y=300");
    model
        .ok("scroll", json!({"scroll_direction": "down", "scroll_amount": 1, "text": "ctrl"}))
        .await;
    xev.expect(&[
        "KeyPress Control_L",
        "ButtonPress 5 at 400,300 0x4",
        "ButtonRelease 5 at 400,300 0x1004",
        "KeyRelease Control_L",
    ])
    .await;
    model
        .ok("left_click_drag", json!({"start_coordinate": [100, 100], "coordinate": [500, 400]}))
        .await;
    xev.expect(&["ButtonPress 1 at 100,100 0x0", "ButtonRelease 1 at 500,400 0x100"]).await;
    model.ok("left_mouse_down", json!({})).await;
    model.ok("wait", json!({"duration": 0.01})).await;
    model.ok("mouse_move", json!({"coordinate": [600, 400]})).await;
    model.ok("left_mouse_up", json!({})).await;
    xev.expect(&["ButtonPress 1 at 500,400 0x0", "ButtonRelease 1 at 600,400 0x100"]).await;

    model.ok("key", json!({"text": "alt+Page_Down", "repeat": 2})).await;
    xev.expect(
        &["KeyPress Alt_L", "KeyPress Next", "KeyRelease Next", "KeyRelease Alt_L"].repeat(2),
    )
    .await;
    model.fails("key", json!({"text": "ctrl+nope"})).await.says("not a key");
    model.fails("left_click", json!({"coordinate": [800, 0]})).await.says("outside the 800x600");
    model.ok("hold_key", json!({"text": "super", "duration": 0.05})).await;
    xev.expect(&["KeyPress Super_L", "KeyRelease Super_L"]).await;
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Xvfb and xev"]
async fn a_cancel_lets_go_of_everything() {
    let (_server, name, mut model) = display("800x600").await;
    let mut xev = xev(&name, "800x600+0+0").await;
    model.ok("left_mouse_down", json!({})).await;
    model.begin("hold_key", json!({"text": "ctrl+shift", "duration": 300}));
    xev.expect(&["ButtonPress 1 at 400,300 0x0", "KeyPress Control_L", "KeyPress Shift_L"]).await;
    model.cancel().await;
    xev.expect(&["KeyRelease Shift_L", "KeyRelease Control_L", "ButtonRelease 1 at 400,300 0x100"])
        .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Xvfb and xev"]
async fn a_large_display_is_scaled_both_ways() {
    let (_server, name, mut model) = display("4000x1200").await;
    let mut xev = xev(&name, "400x200+3000+800").await;
    let (white, black) = (&[255; 3][..], &[0; 3][..]);
    let whole = model.ok("screenshot", json!({})).await.picture();
    assert_eq!((whole.size, whole.at(1650, 450), whole.at(1710, 450)), ([2000, 600], white, black));
    let part = model.ok("zoom", json!({"region": [1600, 450, 1800, 510]})).await.picture();
    assert_eq!(
        (part.size, part.at(980, 480), part.at(1020, 480), part.at(980, 520)),
        ([2000, 600], white, black, black)
    );

    model.ok("left_click", json!({"coordinate": [1650, 450]})).await;
    model.ok("type", json!({"text": "a"})).await;
    xev.expect(&[
        "ButtonPress 1 at 3301,901 0x0",
        "ButtonRelease 1 at 3301,901 0x100",
        "KeyPress a",
    ])
    .await;
    model.ok("cursor_position", json!({})).await.says("X=1650, Y=450");
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Xvfb"]
async fn a_restarted_display_is_used_again() {
    // Far above the numbers that the other tests' servers choose.
    let name = format!(":{}", 1000 + std::process::id() % 30_000);
    let mut model = Model::with("computer", Computer::x11(&name)).await;
    for size in [[320, 200], [640, 400]] {
        let screen = format!("{}x{}x24", size[0], size[1]);
        let arguments = [&name, "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", &screen];
        let mut server = Program::start(Command::new("Xvfb").args(arguments));
        server.line().await;
        assert_eq!(model.ok("screenshot", json!({})).await.picture().size, size);
        server.stop();
        server.child.wait().await.unwrap();
        model.fails("screenshot", json!({})).await.says("The display was lost");
    }
    model.finish().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Xvfb and xterm"]
async fn any_text_can_be_typed_into_a_terminal() {
    let (_server, name, mut model) = display("800x600").await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut xterm = Command::new("xterm");
    xterm
        .args(["-display", &name, "-bg", "red", "-e", "sh", "-c", "head -n 2 > \"$0\""])
        .arg(file.path());
    let mut xterm = Program::start(&mut xterm);
    let shown = async {
        while model.ok("screenshot", json!({})).await.picture().at(100, 100) != [255, 0, 0] {
            sleep(Duration::from_millis(100)).await;
        }
    };
    timeout(PATIENCE, shown).await.unwrap();

    // More foreign characters than the keyboard has spare keys.
    let text =
        "Hello, <World> \"#1\"\tÉè ß € 日本語 🙂 съешь же ещё этих мягких французских булок\n";
    model.ok("left_click", json!({"coordinate": [100, 100]})).await;
    model.ok("type", json!({"text": text})).await;
    model.ok("key", json!({"text": "Caps_Lock"})).await;
    model.ok("type", json!({"text": "still Mixed é\r\n"})).await;
    timeout(PATIENCE, xterm.child.wait()).await.unwrap().unwrap();
    assert_eq!(std::fs::read_to_string(file.path()).unwrap(), format!("{text}still Mixed é\n"));
    model.finish().await;
}
