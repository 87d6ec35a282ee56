//! The computer on Xvfb, and those members of the browser that are not measured beside Playwright.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use arnese::{Call, Tools};
use arnese_tools::browser::Browser;
use arnese_tools::computer::Computer;
use serde_json::{Value, json};
use tokio::io::AsyncBufReadExt;
use tokio::process::{Child, Command};

use crate::{Table, check, median, time};

const WIDTHS: [usize; 3] = [1280, 1920, 3840];
const ELEMENTS: [usize; 3] = [50, 2000, 20_000];

pub async fn computer(table: &Table) -> Result<()> {
    let member = |name, input| Call::new(name, input).with_toolset("computer");
    let shot = member("screenshot", json!({}));
    for (name, call, is_photo, expected) in [
        ("Computer: screenshot of text, width", shot.clone(), false, "image"),
        ("Computer: screenshot of a photo, width", shot, true, "image"),
        (
            "Computer: zoom, width",
            member("zoom", json!({"region": [0, 0, 320, 180]})),
            false,
            "image",
        ),
        (
            "Computer: click, width",
            member("left_click", json!({"coordinate": [9, 9]})),
            false,
            "Done",
        ),
    ] {
        let job = async |width, folder: &Path| {
            let (_server, tools) = display(folder, width, is_photo).await?;
            time(&tools, call.clone(), expected).await
        };
        table.row(name, WIDTHS, job).await?;
    }
    let typing = async |size, folder: &Path| {
        let (_server, tools) = display(folder, WIDTHS[0], false).await?;
        time(&tools, member("type", json!({"text": "Già fatto.".repeat(size / 10)})), "Done").await
    };
    table.row("Computer: type, characters", [10, 50, 500], typing).await
}

async fn display(folder: &Path, width: usize, is_photo: bool) -> Result<(Child, Tools)> {
    let height = width * 9 / 16;
    let mut server = Command::new("Xvfb");
    server.args(["-displayfd", "1", "-noreset", "-screen", "0", &format!("{width}x{height}x24")]);
    server.arg("-fbdir").arg(folder).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = server.kill_on_drop(true).spawn().context("starting Xvfb")?;
    let said = tokio::io::BufReader::new(server.stdout.take().context("no pipe")?);
    let number = said.lines().next_line().await?.context("Xvfb did not start")?;

    let mut random = fastrand::Rng::with_seed(1);
    let pixel = |index: usize| {
        let (x, y) = (index % width, index / width);
        let noise = random.u8(..);
        match is_photo {
            true => [x / 20, y / 12, (x + y) / 32, 0].map(|tone| tone as u8 + noise % 32),
            false => [if x % 600 < 300 && y % 32 < 9 && noise < 64 { 20 } else { 250 }; 4],
        }
    };
    let pixels: Vec<u8> = (0..width * height).flat_map(pixel).collect();
    let screen = File::options().write(true).open(folder.join("Xvfb_screen0"))?;
    screen.write_all_at(&pixels, screen.metadata()?.len() - pixels.len() as u64)?;
    Ok((server, Tools::new().tool(Computer::x11(&format!(":{number}")))?))
}

pub async fn browser(table: &Table) -> Result<()> {
    let site = TcpListener::bind("127.0.0.1:0")?;
    let address = site.local_addr()?;
    std::thread::spawn(move || site.incoming().flatten().for_each(|visitor| drop(serve(visitor))));
    let tools = Tools::new().tool(Browser::new().allow_hosts([address.to_string().parse()?]))?;
    let member = |name, input| Call::new(name, input).with_toolset("browser");
    let open = async |elements: usize| -> Result<Value> {
        let url = format!("http://{address}/{elements}");
        check(&tools, &member("navigate", json!({"url": url})), "Loaded").await?;
        let found = check(&tools, &member("find", json!({"query": "remark"})), "textbox").await?;
        Ok(json!({"type": "ref", "ref": found.split(['[', ']']).nth(1)}))
    };

    let corner = json!({"type": "coordinate", "x": 9, "y": 9});
    for (name, input, expected) in [
        ("read_page", json!({}), "Remark"),
        ("get_page_text", json!({}), "Articolo"),
        ("find", json!({"query": "amount of item 7"}), "item 7"),
        ("form_input", json!({"target": null, "value": "sì"}), "sì"),
        ("scroll", json!({"target": corner, "scroll_direction": "down"}), "Done"),
        ("zoom", json!({"region": [0, 0, 320, 200]}), "image"),
    ] {
        let job = async |elements, _: &Path| {
            let (field, mut input) = (open(elements).await?, input.clone());
            input
                .get_mut("target")
                .filter(|it| it.is_null())
                .into_iter()
                .for_each(|it| *it = field.clone());
            time(&tools, member(name, input), expected).await
        };
        table.row(&format!("Browser: {name}, elements"), ELEMENTS, job).await?;
    }
    let typing = async |size, _: &Path| {
        let clear = member("form_input", json!({"target": open(ELEMENTS[1]).await?, "value": ""}));
        let typing = member("type", json!({"text": "Già fatto, e senza errori.\n".repeat(size)}));
        median(async || {
            check(&tools, &clear, "Now").await?;
            check(&tools, &typing, "Done").await.map(drop)
        })
        .await
    };
    table.row("Browser: type, lines", [1, 20, 200], typing).await
}

/// A form of as many elements as the path says, with a label for each field.
fn serve(mut visitor: std::net::TcpStream) -> Result<()> {
    let mut lines = BufReader::new(&visitor).lines().map_while(Result::ok);
    let request = lines.next().context("no request")?;
    lines.find(String::is_empty);
    let elements: usize = request.split(['/', ' ']).nth(2).context("no path")?.parse()?;
    let item = |n| {
        format!(
            "<tr><td>Articolo {n} 李<td><label for=f{n}>Amount of item {n}</label><input id=f{n}>"
        )
    };
    let items: String = (0..elements / 5).map(item).collect();
    Ok(write!(
        visitor,
        "HTTP/1.0 200 OK\r\ncontent-type: text/html; charset=utf-8\r\n\r\n<!doctype html>\
         <textarea aria-label=Remark></textarea><form><table>{items}</table></form>"
    )?)
}
