//! The editor and memory.

use std::fs;
use std::path::Path;

use anyhow::Result;
use arnese::{Call, Tools};
use arnese_tools::{Editor, Memory};
use serde_json::{Value, json};

use crate::{Table, check, median, odd_text, time};

const KILOBYTES: [usize; 3] = [10, 1000, 10_000];

pub async fn editor(table: &Table) -> Result<()> {
    let edit = async |folder: &Path, text: String, mut input: Value, expected: &str| {
        fs::write(folder.join("file"), text)?;
        input["path"] = "file".into();
        let call = Call::new("str_replace_based_edit_tool", input);
        time(&Tools::new().tool(Editor::new(folder)?)?, call, expected).await
    };
    let replace = |text: &str| json!({"command": "str_replace", "old_str": text, "new_str": text});
    let one_line = |size: usize| "a".repeat(size * 1000) + "b\nend";

    let create = async |size, folder: &Path| {
        let input = json!({"command": "create", "file_text": odd_text(size)});
        edit(folder, odd_text(1), input, "created").await
    };
    table.row("Editor: create, KB", KILOBYTES, create).await?;
    let view = async |size, folder: &Path| {
        edit(folder, odd_text(size), json!({"command": "view"}), "李").await
    };
    table.row("Editor: view from the top, KB", KILOBYTES, view).await?;
    let insert = async |size, folder: &Path| {
        let input = json!({"command": "insert", "insert_line": size * 20, "insert_text": "new"});
        edit(folder, odd_text(size), input, "edited").await
    };
    table.row("Editor: insert, KB", KILOBYTES, insert).await?;
    let crlf = async |size, folder: &Path| {
        edit(folder, odd_text(size) + "the\r\nend", replace("the\nend"), "edited").await
    };
    table.row("Editor: replace across CRLF, KB", KILOBYTES, crlf).await?;
    let long = async |size, folder: &Path| {
        edit(folder, one_line(size), replace(&one_line(1)), "edited").await
    };
    table.row("Editor: replace in one long line, KB", KILOBYTES, long).await?;
    let everywhere =
        async |size, folder: &Path| edit(folder, one_line(size), replace("a"), "Multiple").await;
    table.row("Editor: a text that is everywhere, KB", KILOBYTES, everywhere).await?;

    let list = async |size, folder: &Path| {
        notes(folder, size)?;
        let input = json!({"command": "view", "path": "."});
        let call = Call::new("str_replace_based_edit_tool", input);
        time(&Tools::new().tool(Editor::new(folder)?)?, call, "nota").await
    };
    table.row("Editor: list a folder, files", [10, 2000, 20_000], list).await
}

/// Every other memory is marked as untrusted.
pub async fn memory(table: &Table) -> Result<()> {
    let on = |command, path| json!({"command": command, "path": path, "file_text": "a"});
    let rename = json!({"command": "rename", "old_path": "/memories/a", "new_path": "/memories/b"});
    for (name, steps) in [
        ("Memory: list, files", vec![(on("view", "/memories"), "nota")]),
        ("Memory: view one, files", vec![(on("view", "/memories/nota-però-1"), "1\tsì")]),
        (
            "Memory: create, rename and delete, files",
            vec![
                (on("create", "/memories/a"), "created"),
                (rename, "renamed"),
                (on("delete", "/memories/b"), "deleted"),
            ],
        ),
    ] {
        let job = async |size, folder: &Path| {
            let marked: Vec<_> = notes(folder, size)?.into_iter().step_by(2).collect();
            fs::write(folder.join(".untrusted.json"), serde_json::to_vec_pretty(&marked)?)?;
            let tools = Tools::new().tool(Memory::new(folder)?)?;
            median(async || {
                for (input, expected) in &steps {
                    check(&tools, &Call::new("memory", input.clone()), expected).await?;
                }
                Ok(())
            })
            .await
        };
        table.row(name, [10, 1000, 10_000], job).await?;
    }
    Ok(())
}

fn notes(folder: &Path, count: usize) -> Result<Vec<String>> {
    let names: Vec<_> = (0..count).map(|n| format!("nota-però-{n}")).collect();
    let first = folder.join(&names[0]);
    fs::write(&first, "sì\n")?;
    names[1..].iter().try_for_each(|name| fs::hard_link(&first, folder.join(name)))?;
    Ok(names)
}
