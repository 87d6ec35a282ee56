//! Markdown tables that also line up in a terminal.

pub fn print<const N: usize>(header: [&str; N], rows: &[[String; N]]) {
    let header = header.map(str::to_owned);
    let width = |column: usize| {
        rows.iter().chain([&header]).map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let rule = std::array::from_fn(|column| "-".repeat(width(column)));
    for row in [&header, &rule].into_iter().chain(rows) {
        for (cell, dashes) in row.iter().zip(&rule) {
            print!("| {cell:0$} ", dashes.len());
        }
        println!("|");
    }
    println!();
}
